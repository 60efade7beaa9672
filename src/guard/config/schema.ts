// The format of haltline.json, as types and as a JSON Schema.

/** In ascending order of severity. */
export const LEVELS = ['off', 'warn', 'save', 'ask', 'block'] as const;
export type Level = (typeof LEVELS)[number];

/** A rule that a team defines. CONFIG_SCHEMA describes the fields. */
export interface OwnRule {
  id: string;
  command: string;
  unless?: string;
  reason: string;
  instead: string;
  stops: string[];
  passes: string[];
}

export interface ProtectionLists {
  protected: string[];
  disposable: string[];
}

/** haltline.json with defaults applied. */
export interface Config {
  preset: 'balanced' | 'strict';
  /** Keyed by rule id or pack id. */
  rules: Record<string, Level>;
  protectedBranches: string[];
  paths: ProtectionLists;
  databases: ProtectionLists & { resettable: string[] };
  ownRules: OwnRule[];
  checkpoints: { enabled: boolean; databases: boolean; days: number; megabytes: number };
  /** Fingerprints of findings that a push may publish. */
  acceptedSecrets: string[];
}

/** The subset of JSON Schema that the config uses. */
export interface JsonSchema {
  description?: string;
  type?: 'object' | 'array' | 'string' | 'boolean' | 'number';
  exclusiveMinimum?: number;
  enum?: readonly (string | number)[];
  pattern?: string;
  patternErrorMessage?: string;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: false | JsonSchema;
  required?: string[];
  items?: JsonSchema;
  minItems?: number;
}

/** Returns the schema of a non-blank string. */
const createStringSchema = (description?: string): JsonSchema => ({ description, type: 'string', pattern: '\\S' });

const createStringArraySchema = (description: string, minItems?: number): JsonSchema => ({
  description,
  type: 'array',
  items: createStringSchema(),
  minItems,
});

/** Rejects negated patterns (`!x`), which would otherwise be ignored silently. */
const createPatternArraySchema = (description: string): JsonSchema => ({
  ...createStringArraySchema(description),
  items: {
    type: 'string',
    pattern: '^\\s*[^!\\s]',
    patternErrorMessage: 'cannot start with !: exceptions are not supported',
  },
});

/** Returns the schema of an object that allows only `properties`. */
const createObjectSchema = (properties: Record<string, JsonSchema>, required?: string[]): JsonSchema => ({
  type: 'object',
  properties,
  additionalProperties: false,
  required,
});

export const LEVEL_SCHEMA: JsonSchema = { enum: LEVELS };

/** Used to validate haltline.json, and written next to the guard for editors. */
export const CONFIG_SCHEMA: JsonSchema = createObjectSchema({
  $schema: createStringSchema(),
  version: { description: 'The format of this file.', enum: [1] },
  preset: {
    description: 'strict also stops every recursive delete, every force push and unknown programs.',
    enum: ['balanced', 'strict'],
  },
  rules: { description: 'A level by rule id or pack id.', type: 'object', additionalProperties: LEVEL_SCHEMA },
  protectedBranches: createPatternArraySchema(
    "Names or patterns such as release/*. The remote's default branch is always protected.",
  ),
  paths: createObjectSchema({
    protected: createPatternArraySchema(
      'Never deleted or overwritten. Patterns as in .gitignore, or ~/path, or //absolute/path.',
    ),
    disposable: createPatternArraySchema(
      'May be deleted or overwritten. Patterns as in .gitignore, or ~/path, or //absolute/path.',
    ),
  }),
  databases: createObjectSchema({
    protected: createPatternArraySchema('Never wiped, even with a test name: name or host/name, with wildcards.'),
    disposable: createPatternArraySchema('May be wiped: name or host/name, with wildcards.'),
    resettable: createPatternArraySchema(
      'Saved, and then may be wiped: name or host/name, or a SQLite file, with wildcards.',
    ),
  }),
  checkpoints: createObjectSchema({
    enabled: {
      description: 'Store unsaved work before each call that may write, so that it can be undone.',
      type: 'boolean',
    },
    databases: {
      description: 'Store the development database too, if its server is on this machine.',
      type: 'boolean',
    },
    days: { description: 'How long a checkpoint is kept.', type: 'number', exclusiveMinimum: 0 },
    megabytes: { description: 'The size of the whole store.', type: 'number', exclusiveMinimum: 0 },
  }),
  acceptedSecrets: createStringArraySchema(
    'Fingerprints of findings that a push may publish, as `haltline explain` gives them.',
  ),
  ownRules: {
    type: 'array',
    items: createObjectSchema(
      {
        id: { description: 'For example team/no-deploy.', type: 'string', pattern: '^team/[a-z0-9-]+$' },
        command: createStringSchema(
          'The program and its words, for example: fly deploy --app=shop. Or an MCP tool: mcp__server__tool',
        ),
        unless: createStringSchema('Options that make it harmless, for example: --dry-run|--help'),
        reason: createStringSchema('Why it must not run. The agent reads this.'),
        instead: createStringSchema('What to do instead. The agent reads this.'),
        stops: createStringArraySchema('Commands that must stop.', 1),
        passes: createStringArraySchema('Similar commands that must pass.', 1),
      },
      ['id', 'command', 'reason', 'instead', 'stops', 'passes'],
    ),
  },
});

/** Returns `git` for `git/force-push`. */
export const getPackId = (ruleId: string): string => ruleId.split('/', 1)[0] ?? '';
