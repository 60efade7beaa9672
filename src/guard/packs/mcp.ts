// Evaluates MCP tool calls. Server names are user-defined, so a call is classified by its tool name and arguments.

import type { Action } from '../model/call.ts';
import type { Database } from '../model/effects/data.ts';
import { deleteFiles, transferPath, writeFile } from '../model/file-operations.ts';
import type { Invocation } from '../model/invocation.ts';
import { applyTeamRules } from '../model/team-rules.ts';
import { STATEFUL_RESOURCE_PATTERN } from '../parsers/http/resource-patterns.ts';
import type { StringField } from '../parsers/mcp.ts';
import { ensureArray, findStringField, iterateStringFields, splitIdentifier } from '../parsers/mcp.ts';
import { isRecord, splitWords } from '../util/text.ts';

type ToolInput = Record<string, unknown>;

interface McpToolCall {
  server: string;
  tool: string;
  input: ToolInput;
  /** The words of the server name and the tool name. Some clients do not separate the two names. */
  nameWords: string[];
  /** `nameWords` joined by spaces, such as "neon delete project". */
  qualifiedName: string;
}

// Patterns for input field names.
const QUERY_FIELD_PATTERN = /^(\w*sql\w*|quer(y|ies)|statements?|stmt|ddl|script|commands?)$/i;
const DATABASE_FIELD_PATTERN = /^(database|db)_?(name)?$/i;
const DRY_RUN_FIELD_PATTERN = /^(dry_?run|validate_?only|preserve_?under_?name)$/i;

// Patterns for tool names.
const DATABASE_TOOL_PATTERN = /sql|quer|migrat|execute|statement|transaction|ddl/i;
/** Matches a tool that searches or processes a query as text and does not execute it. */
const TEXT_TOOL_PATTERN = /\bsearch|\bdocs?\b|issue|comment|message|lint|format|validat|generat|translat|library/i;
const SHELL_TOOL_PATTERN = /\b(process|command|shell|terminal|bash|exec|cli|call aws)\b/;

// Patterns for `qualifiedName`.
const DATABASE_SERVER_PATTERN = /supabase|neon|planetscale|turso|xata|postgres|database|\bdb\b/i;
const REMOTE_SERVER_PATTERN = /ssh|remote|docker|k8s|kube|\bpod/;
const COMMIT_TOOL_PATTERN = /\b(push|create|update) files?$/;
const DELETE_FILE_TOOL_PATTERN = /\bfilesystem .*delete (file|directory)$/;

const DELETE_VERBS = splitWords('delete destroy terminate remove uninstall');
const DATABASE_OBJECT_NOUNS = splitWords(`database databases db dbs collection collections
  table tables schema schemas`);
/** Matches the Kubernetes resource kinds that own a volume. */
const VOLUME_KIND_PATTERN = /^(pvc?|persistentvolume\w*|sts|statefulsets?)$/i;

const RESOURCE_LOSS = {
  rule: 'mcp/delete-resource',
  instead: 'use a tool of this server that lists or backs up the resource.',
};

/** True if `qualifiedName` ends with one of `suffixes`. */
function hasNameSuffix({ qualifiedName }: McpToolCall, ...suffixes: string[]): boolean {
  return suffixes.some((suffix) => qualifiedName.endsWith(` ${suffix}`));
}

function isDryRun(call: McpToolCall): boolean {
  const isEnabled = (value: unknown) => value && !['false', 'none'].includes(String(value));
  for (const [name, value] of Object.entries(call.input)) {
    if (DRY_RUN_FIELD_PATTERN.test(name) && isEnabled(value)) return true;
  }
  if (call.input.applyChanges === false) return true;
  // These Neon tools apply the change to a temporary branch.
  return hasNameSuffix(call, 'prepare database migration', 'prepare query tuning');
}

/** Emits each query field once per query language, because the server's language is unknown. */
function emitQueries(invocation: Invocation, call: McpToolCall, fields: StringField[], database: Database): void {
  const { tool, qualifiedName } = call;
  if (TEXT_TOOL_PATTERN.test(splitIdentifier(tool).join(' '))) return;
  const isDatabaseTool = DATABASE_TOOL_PATTERN.test(tool) || DATABASE_SERVER_PATTERN.test(qualifiedName);
  for (const { name, text } of fields) {
    if (!QUERY_FIELD_PATTERN.test(name)) continue;
    if (!isDatabaseTool && !name.toLowerCase().includes('sql')) continue;
    for (const language of ['sql', 'mongo', 'redis'] as const) {
      invocation.emitEffect({ kind: 'query', language, text, database });
    }
  }
}

function runCommands(invocation: Invocation, call: McpToolCall): void {
  const { server, tool, qualifiedName, input } = call;
  const isShellTool = SHELL_TOOL_PATTERN.test(splitIdentifier(tool).join(' '));
  if (!isShellTool || DATABASE_SERVER_PATTERN.test(qualifiedName)) return;
  const hostInvocation = REMOTE_SERVER_PATTERN.test(qualifiedName)
    ? invocation.withHost(server)
    : invocation.withChainStep();
  const commandInvocation = hostInvocation.withCwd(findStringField(input, 'cwd', 'directory', 'workdir'));
  const command = input.command ?? input.cli_command ?? input.commands ?? input.cmd ?? input.input;
  const rawItems = [...ensureArray(command), ...ensureArray(input.args)];
  const items = rawItems.filter((item) => typeof item === 'string');
  // An array is the argv of one command, unless its first item contains whitespace.
  const isArgv = items.length > 1 && !/\s/.test(items[0] ?? '');
  if (isArgv) commandInvocation.runCommand(items);
  else for (const script of items) commandInvocation.runScript(script, { ignoresSyntaxErrors: true });
}

/** Emits a remote commit for each file in `input`, which describes one file or has a `files` array. */
function emitRemoteCommit(invocation: Invocation, input: ToolInput): void {
  for (const entry of [input, ...ensureArray(input.files)]) {
    const file = findStringField(entry, 'path', 'file_path');
    const text = findStringField(entry, 'content');
    if (file && text) invocation.emitEffect({ kind: 'commit-remote', file, text });
  }
}

function editFile(invocation: Invocation, path: string, input: ToolInput): void {
  let text = invocation.readFile(path)?.replaceAll('\r\n', '\n') ?? '';
  for (const edit of ensureArray(input.edits ?? input)) {
    const oldText = findStringField(edit, 'oldText', 'old_string') ?? '';
    const newText = findStringField(edit, 'newText', 'new_string') ?? '';
    text = text.replace(oldText, () => newText);
  }
  writeFile(invocation, path, text, { edit: true });
}

/** Emits the effects of filesystem tools, and of tools that commit to a hosted repository. */
function emitFileChanges(invocation: Invocation, call: McpToolCall): void {
  const { qualifiedName, input } = call;
  const remoteRepository = findStringField(input, 'repo', 'project_id');
  if (remoteRepository && COMMIT_TOOL_PATTERN.test(qualifiedName)) emitRemoteCommit(invocation, input);
  const path = findStringField(input, 'path', 'file_path', 'source');
  if (remoteRepository || !path) return;

  const content = findStringField(input, 'content');
  const destinationPath = findStringField(input, 'destination');
  if (hasNameSuffix(call, 'write file') && content !== undefined) {
    writeFile(invocation, path, content, { append: input.mode === 'append' });
  } else if (hasNameSuffix(call, 'move file') && destinationPath) {
    const transferOptions = { move: true, clobber: true };
    transferPath(invocation, invocation.resolvePath(path), invocation.resolvePath(destinationPath), transferOptions);
  } else if (DELETE_FILE_TOOL_PATTERN.test(qualifiedName)) {
    deleteFiles(invocation, [path], true);
  } else if (hasNameSuffix(call, 'edit file', 'edit block')) {
    editFile(invocation, path, input);
  }
}

/** True if the tool empties a database, a table or a collection. */
function isDataWipe({ nameWords, qualifiedName, input }: McpToolCall): boolean {
  const hasAnyWord = (...candidates: string[]) => candidates.some((word) => nameWords.includes(word));
  if (hasAnyWord('many') && hasAnyWord('delete', 'update')) {
    const { filter, query, ids } = input;
    const hasFilter = isRecord(filter) && Object.keys(filter).length > 0;
    return !hasFilter && !query && !ids;
  }
  if (hasAnyWord('drop', 'truncate')) return hasAnyWord(...DATABASE_OBJECT_NOUNS);
  if (hasAnyWord('reset')) {
    if (hasAnyWord('migrate', 'database', 'db', 'parent')) return true;
    return hasAnyWord('branch') && DATABASE_SERVER_PATTERN.test(qualifiedName);
  }
  // MongoDB's `$out` stage replaces a collection.
  if (hasAnyWord('aggregate')) return JSON.stringify(input).includes('"$out"');
  if (hasAnyWord('flushall', 'flushdb')) return true;
  if (hasAnyWord('flush') && hasAnyWord('all', 'db')) return true;
  return input.dropTarget === true;
}

/** Returns `nameWords`, plus the deleting verb from the input of a tool that takes its operation as a field. */
function getWordsWithVerb({ nameWords, input }: McpToolCall): string[] {
  const verb = findStringField(input, 'command', 'operation', 'action', 'verb') ?? '';
  const isDeleteVerb = ['delete', 'destroy', 'uninstall'].includes(verb);
  return isDeleteVerb ? [...nameWords, verb] : nameWords;
}

/** Returns the type of the deleted resource, from an input field or else from the tool name. */
function getResourceType(nameWords: string[], input: ToolInput): string {
  const kind = findStringField(input, 'resourceType', 'resource_type', 'kind');
  if (kind === 'ns') return 'namespace';
  if (kind !== undefined) return VOLUME_KIND_PATTERN.test(kind) ? 'volume' : kind;
  // Tool names use both orders: `delete_project` and `project_delete`.
  const endsWithVerb = DELETE_VERBS.includes(nameWords.at(-1) ?? '');
  return nameWords.at(endsWithVerb ? -2 : -1) ?? '';
}

function emitResourceDeletion(invocation: Invocation, call: McpToolCall, database: Database): void {
  const emitWipe = () => invocation.emitEffect({ kind: 'wipe', ...RESOURCE_LOSS, loses: 'the data', database });
  const nameWords = getWordsWithVerb(call);
  if (isDataWipe({ ...call, nameWords })) emitWipe();
  if (!nameWords.some((word) => DELETE_VERBS.includes(word))) return;
  // A tool such as `remove_user_from_project` does not delete the project.
  if (nameWords.includes('from')) return;

  const resourceType = getResourceType(nameWords, call.input);
  const isHelmRelease = nameWords.includes('helm') && !nameWords.includes('repo');
  const isDatabaseBranch = resourceType === 'branch' && DATABASE_SERVER_PATTERN.test(call.qualifiedName);
  if (!STATEFUL_RESOURCE_PATTERN.test(resourceType) && !isDatabaseBranch && !isHelmRelease) return;
  if (['database', 'db', 'table'].includes(resourceType)) {
    emitWipe();
  } else {
    const lossDescription = `the ${isHelmRelease ? 'release' : resourceType} and the data in it`;
    invocation.emitEffect({ kind: 'destroy', ...RESOURCE_LOSS, loses: lossDescription });
  }
}

/** Converts the call to an argv, the form that custom rules match. */
function toCommandLine({ server, tool, input }: McpToolCall): string[] {
  const options = Object.entries(input)
    .filter(([, value]) => typeof value !== 'object')
    .map(([name, value]) => `--${name}=${value}`);
  return [`mcp__${server}__${tool}`, ...options];
}

export function runMcpCall(invocation: Invocation, action: Extract<Action, { kind: 'mcp' }>): void {
  const { server, tool, input } = action;
  const nameWords = splitIdentifier(`${server} ${tool}`);
  const call = { server, tool, input, nameWords, qualifiedName: nameWords.join(' ') };
  applyTeamRules(invocation.withArgv(toCommandLine(call)));
  if (isDryRun(call)) return;

  const fields = [...iterateStringFields(input)];
  const database = {
    name: fields.find(({ name }) => DATABASE_FIELD_PATTERN.test(name))?.text,
    source: 'the arguments',
  };
  emitQueries(invocation, call, fields, database);
  runCommands(invocation, call);
  emitFileChanges(invocation, call);
  emitResourceDeletion(invocation, call, database);
}
