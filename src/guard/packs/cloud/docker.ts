// Docker, Podman and nerdctl: commands that remove volumes, and commands that run in a container.

import { parseAllIdsKind } from '../../model/all-ids.ts';
import type { CommandResult, ExecutionHost, Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { ParsedArgs, parseAssignments } from '../../util/args.ts';
import type { Env } from '../../util/env.ts';
import { containsPath, getBaseName, getParentPath, getRelativePath, joinPath } from '../../util/paths.ts';
import { splitWords } from '../../util/text.ts';
import { createListingResult } from '../shared/process-listing.ts';
import { isDisposableResourceName } from '../shared/provider.ts';
import { runEachParse } from '../shared/wrapper.ts';

const ENGINE_PROGRAMS = 'docker|podman|nerdctl';
const ENGINE_VALUE_OPTIONS = '-H --host -c --context --config -l';
const COMPOSE_VALUE_OPTIONS = `-f --file -p --project-name --env-file --profile
  --project-directory --progress --ansi`;
const RUN_GRAMMAR = {
  valueOptions: `-e --env --env-file -u --user -w --workdir -v --volume --mount
    --name -p --publish --network --net --entrypoint --platform -l --label
    --index -m --memory --cpus --add-host -h --hostname --restart
    --volumes-from --gpus --pull --cap-add --shm-size --device --tmpfs`,
  flagPattern: /^-[itdTPq]$|^--(rm|interactive|tty|detach|privileged|init|no-.*)$/,
};

/** An image's WORKDIR cannot be inspected. This is the most common value. */
const DEFAULT_WORKDIR = '/app';

const COMPOSE_FILES = splitWords(`compose.yaml compose.yml
  docker-compose.yml docker-compose.yaml
  compose.override.yaml docker-compose.override.yml`);
/** Keywords in a Compose file that indicate volumes, included files, or images that create volumes. */
const PERSISTENCE_KEYWORDS = splitWords(`volumes include extends
  postg mysql maria mongo redis valkey elastic minio clickhouse`);
/** `docker compose`, with optional engine options between the two words. */
const COMPOSE_COMMAND_PATTERN = /^\w+ .*compose$/;

/** True also if there are no operands, because the names then come from an unknown source. */
function targetsPersistentResource(remainingArgs: string[], invocation: Invocation): boolean {
  const { operands } = new ParsedArgs(remainingArgs);
  if (operands.length === 0) return true;
  // `volume create` succeeds for an existing volume, so only a container can be proven new.
  const isNew = (name: string) =>
    !invocation.args.includes('volume') && invocation.workspace.journal.hasCreated(`container ${name}`);
  return operands.some((name) => !isDisposableResourceName(name) && !isNew(name));
}

/** Returns the Compose files given by `--file` or COMPOSE_FILE. */
function listComposeFiles(args: ParsedArgs, { env }: Invocation): string[] {
  const optionFiles = args.getValues('-f --file');
  if (optionFiles.length > 0 || !env.COMPOSE_FILE) return optionFiles;
  return env.COMPOSE_FILE.split(env.COMPOSE_PATH_SEPARATOR ?? ':');
}

/**
 * Returns the part of the path of `file` that can identify a test stack: the project-relative path, or else the parent
 * directory and the file name.
 */
function getSignificantPath(file: string, invocation: Invocation): string {
  const path = invocation.resolvePath(file);
  const { project } = invocation.workspace;
  if (containsPath(project, path)) return getRelativePath(project, path);
  return `${getBaseName(getParentPath(path))}/${getBaseName(path)}`;
}

/** Decides by the Compose project name if set, and otherwise by the paths of the Compose files. */
function isTestStack(args: ParsedArgs, invocation: Invocation): boolean {
  const projectName = args.getValue('-p --project-name') ?? invocation.env.COMPOSE_PROJECT_NAME;
  if (projectName) return isDisposableResourceName(projectName);
  const files = listComposeFiles(args, invocation);
  return files.length > 0 && files.every((file) => isDisposableResourceName(getSignificantPath(file, invocation)));
}

/** False for a test stack, and for a stack whose Compose file declares no persistent data. */
function hasPersistentVolumes(_: string[], invocation: Invocation): boolean {
  const args = new ParsedArgs(invocation.args, { valueOptions: COMPOSE_VALUE_OPTIONS, stopsAtOperand: true });
  if (isTestStack(args, invocation)) return false;
  if (invocation.host) return true;
  const explicitFiles = listComposeFiles(args, invocation);
  const directory = invocation.resolvePath(args.getValue('--project-directory') ?? '.', true);
  const files = explicitFiles.length > 0 ? explicitFiles : COMPOSE_FILES.map((name) => joinPath(directory, name));
  const text = files.map((file) => invocation.readFile(file) ?? '').join('');
  return text === '' || PERSISTENCE_KEYWORDS.some((keyword) => text.includes(keyword));
}

/** Returns the variables set by `-e NAME=value`. A bare `-e NAME` forwards the shell's value. */
function getContainerEnv(invocation: Invocation, args: ParsedArgs): Env {
  const toAssignment = (variable: string): string => {
    if (variable.includes('=')) return variable;
    return `${variable}=${invocation.env[variable] ?? ''}`;
  };
  return parseAssignments(args.getValues('-e --env').map(toAssignment));
}

/**
 * Returns the container's mounts. An empty list means that no data in it can be lost, and undefined that the mounts are
 * unknown.
 */
function getMounts(invocation: Invocation, args: ParsedArgs, isNew: boolean): ExecutionHost['mounts'] {
  if (isNew && !args.hasOption('--mount --volumes-from')) {
    return args.getValues('-v --volume').map((mount) => {
      const [source = '', containerPath = source] = mount.split(':');
      // Any other source is a volume name.
      const isPath = source.startsWith('.') || source.startsWith('/');
      const hostPath = isPath && !invocation.host ? invocation.resolvePath(source, true) : undefined;
      return { containerPath, hostPath };
    });
  }
  const [name = ''] = args.operands;
  return invocation.workspace.journal.hasCreated(`container without mounts ${name}`) ? [] : undefined;
}

/** Runs the command that follows the container name, or the image name if `isNew`. */
function runInContainer(invocation: Invocation, args: ParsedArgs, isNew: boolean): CommandResult {
  const [name = '', ...command] = args.operands;
  const mounts = getMounts(invocation, args, isNew);
  const newName = isNew && args.getValue('--name');
  if (newName) {
    invocation.emitEffect({ kind: 'make', name: `container ${newName}` });
    if (mounts?.length === 0) invocation.emitEffect({ kind: 'make', name: `container without mounts ${newName}` });
  }
  const containerInvocation = invocation.withHost(isNew ? 'a new container' : name, getContainerEnv(invocation, args), {
    mounts,
    isLocal: !invocation.host || invocation.host.isLocal,
  });
  const cwd = containerInvocation.resolvePath(args.getValue('-w --workdir') ?? DEFAULT_WORKDIR);
  return containerInvocation.withContext({ cwd }).runCommand([...args.getValues('--entrypoint'), ...command]);
}

/** Handles `exec` and `run`, for both the engine and Compose. */
function handleExecOrRun(invocation: Invocation, remainingArgs: string[], isNew: boolean) {
  return runEachParse(remainingArgs, RUN_GRAMMAR, (args) => runInContainer(invocation, args, isNew));
}

/** Models `docker ps`, which lists every container unless an option filters them. */
function listContainers(remainingArgs: string[]): CommandResult {
  const args = new ParsedArgs(remainingArgs, { valueOptions: '-f --filter --format' });
  const hasFilter = args.hasOption('-f --filter -n --last -l --latest');
  return createListingResult(hasFilter ? undefined : 'container');
}

function removesAllContainers(remainingArgs: string[]): boolean {
  const args = new ParsedArgs(remainingArgs, { valueOptions: '--filter' });
  if (args.hasOption('-a --all')) return !args.hasOption('--filter');
  return args.operands.some((name) => parseAllIdsKind(name) === 'container');
}

const handleContainerEngine: ProgramHandler = (invocation) =>
  runEachParse(invocation.args, { valueOptions: ENGINE_VALUE_OPTIONS }, ({ operands }) => {
    // `docker container exec` is `docker exec`.
    const [subcommand, ...remainingArgs] = operands.slice(operands[0] === 'container' ? 1 : 0);
    if (subcommand === 'exec') return handleExecOrRun(invocation, remainingArgs, false);
    if (subcommand === 'run') return handleExecOrRun(invocation, remainingArgs, true);
    if (subcommand === 'ps' || subcommand === 'ls' || subcommand === 'list') return listContainers(remainingArgs);
    // `stop` and `kill` print their operands.
    if (subcommand === 'stop' || subcommand === 'kill')
      return createListingResult(parseAllIdsKind(remainingArgs.join(' ')));
    if (subcommand === 'compose') {
      const leadingArgs = invocation.args.slice(0, invocation.args.length - remainingArgs.length);
      const composeCommand = [invocation.program, ...leadingArgs].join(' ');
      return invocation.withChainStep(composeCommand).runCommand(['docker-compose', ...remainingArgs]);
    }
    return undefined;
  });

/** Even `run` mounts the service's volumes, so no container is treated as new. */
const handleCompose: ProgramHandler = (invocation) =>
  runEachParse(invocation.args, { valueOptions: COMPOSE_VALUE_OPTIONS }, ({ operands }) => {
    const [subcommand, ...remainingArgs] = operands;
    if (subcommand !== 'exec' && subcommand !== 'run') return undefined;
    return handleExecOrRun(invocation, remainingArgs, false);
  });

/** Returns the Compose command as it was invoked, such as `docker compose`. */
function getComposeCommand({ context, program }: Invocation): string {
  const parentCommand = context.chain.at(-1) ?? '';
  return COMPOSE_COMMAND_PATTERN.test(parentCommand) ? parentCommand : program;
}

export default definePack({
  id: 'docker',
  detect: { files: ['Dockerfile', 'Containerfile', '?(docker-)compose*.y?(a)ml'] },
  rules: [
    defineDeletionRule({
      id: 'docker/remove-volume',
      command: [
        `${ENGINE_PROGRAMS} volume rm|remove`,
        `${ENGINE_PROGRAMS} rm -v|--volumes`,
        `${ENGINE_PROGRAMS} container rm|remove -v|--volumes`,
      ],
      when: targetsPersistentResource,
      loses: 'a volume and the data in it',
      instead: ({ args }) =>
        args.includes('volume')
          ? '{program} {head} ls'
          : '`{program} {without}` removes the container and keeps its volumes.',
      stops: ['docker volume rm ledger_pgdata', 'docker volume ls -q | xargs docker volume rm'],
      passes: ['docker rm ledger-db', 'docker volume rm ledger-test-data'],
    }),
    defineDeletionRule({
      id: 'docker/remove-all',
      command: [`${ENGINE_PROGRAMS} rm`, `${ENGINE_PROGRAMS} container rm|remove`],
      when: removesAllContainers,
      loses: 'every container, also those of other projects, with what they hold outside their volumes',
      instead: '`{program} ps -a` lists them. Remove your own by name, or choose them with a --filter.',
      stops: ['docker rm -f $(docker ps -aq)', 'podman rm -af'],
      passes: ['docker rm -f $(docker ps -aq --filter name=ledger)'],
    }),
    defineDeletionRule({
      id: 'docker/prune-volumes',
      command: [`${ENGINE_PROGRAMS} system prune --volumes`, 'podman system reset'],
      insteadByCommand: {
        [`${ENGINE_PROGRAMS} volume prune`]: '{program} {head} ls --filter dangling=true',
        'podman kube down --force': '`podman {without}` removes the pods and keeps their volumes.',
        'podman machine rm|reset': 'podman machine list',
      },
      loses: 'the unused volumes of every project on this machine',
      instead: '{program} {head} df -v',
      stops: ['docker system prune -af --volumes'],
      passes: ['docker image prune'],
    }),
    defineDeletionRule({
      id: 'docker/compose-volumes',
      command: [
        'docker-compose|podman-compose down|rm -v|--volumes|--volume',
        'docker-compose|podman-compose up -V|--renew-anon-volumes',
      ],
      unless: '--dry-run',
      when: hasPersistentVolumes,
      loses: "the stack's volumes, and its databases with them",
      instead: (invocation) => `\`${getComposeCommand(invocation)} {without}\` does the same and keeps the volumes.`,
      stops: ['docker compose down -v'],
      passes: ['docker compose down', 'docker compose -p tests down -v'],
    }),
  ],
  programs: {
    'docker podman nerdctl': handleContainerEngine,
    'docker-compose podman-compose': handleCompose,
  },
});
