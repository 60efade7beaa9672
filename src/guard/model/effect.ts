import type { DataEffect } from './effects/data.ts';
import type { FileEffect } from './effects/files.ts';
import type { GitEffect } from './effects/git.ts';
import type { SecretEffect } from './effects/secrets.ts';

/** What an invocation would do. */
export type Effect = FileEffect | GitEffect | DataEffect | SecretEffect;

export type EffectOf<EffectKind extends Effect['kind']> = Extract<Effect, { kind: EffectKind }>;
