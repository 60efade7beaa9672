// Context-free deny rules. Claude Code enforces `permissions.deny` even when hooks are disabled.
import { STACK_PATHS } from '../detect/stacks.ts';
import type { Profile } from '../guard/index.ts';
import { getOwnProperty, splitWords } from '../guard/index.ts';
import type { InstallLocation } from './location.ts';

export interface DenyGroup {
  id: 'guard' | 'keys' | 'env';
  label: string;
  rules: string[];
}

const createReadRules = (paths: string): string[] => splitWords(paths).map((path) => `Read(${path})`);

export const getGuardDenyRule = (scope: InstallLocation['scope']): string =>
  scope === 'user' ? 'Edit(//**/hooks/haltline/**)' : 'Edit(/.claude/hooks/haltline/**)';

export function getDenyGroups(scope: InstallLocation['scope'], { languages, packs }: Profile): DenyGroup[] {
  const stackKeyPaths = [...languages, ...packs]
    .map((stack) => getOwnProperty(STACK_PATHS, stack)?.unreadable ?? '')
    .join(' ');
  const homeKeyPaths = '.ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519 .aws/credentials .config/gcloud/** .azure/**'.replace(
    /\S+/g,
    '//**/$&',
  );
  return [
    { id: 'guard', label: "Edits to the guard's generated files", rules: [getGuardDenyRule(scope)] },
    {
      id: 'keys',
      label: 'Reads of private keys and cloud credentials',
      rules: createReadRules(`${homeKeyPaths} ${stackKeyPaths}`),
    },
    { id: 'env', label: 'Reads of env files', rules: createReadRules('.env .env.local .env.*.local .env.production') },
  ];
}
