import { addUserProtections, getLocalConfigPath, loadConfig } from '../config/config.ts';
import type { Installation } from '../config/installation.ts';
import { getHomeDirectory, isPinnedCopy } from '../config/installation.ts';
import type { Profile } from '../config/profile.ts';
import type { Config } from '../config/schema.ts';
import type { Env } from '../util/env.ts';
import { containsPath, getParentPath, joinPath, resolvePath } from '../util/paths.ts';
import { Disk } from './filesystem/disk.ts';
import { Mounts } from './filesystem/mounts.ts';
import { GitRunner } from './git/git.ts';
import { Repo } from './git/repo.ts';
import { Journal } from './journal.ts';

const TEMP_DIRECTORIES = ['/tmp', '/var/tmp', '/private/tmp', '/private/var/tmp', '/dev/shm'];
const PLATFORM_TEMP_PATTERN =
  /^(\/private)?\/var\/folders\/[^/]+\/[^/]+\/[^/]+|^(\/mnt)?\/[a-z]\/(.*\/)?te?mp(?=\/|$)/i;

/** The agent that proposes a call, and its directories. */
interface CallOrigin {
  agent: string;
  cwd: string;
  startDirectory?: string;
}

/** The state in which a call is proposed. All state is read lazily. */
export class Workspace {
  readonly journal = new Journal();
  readonly disk: Disk;
  readonly git: GitRunner;
  /** The id of the agent adapter that received the call. */
  readonly agent: string;
  readonly installation: Installation;
  readonly profile: Profile;
  readonly env: Env;
  readonly cwd: string;
  /** The directory in which the client was started, and the root of the repository that contains it. */
  readonly startDirectory: string;
  readonly project: string;
  readonly configFile: string;
  readonly config: Config;
  /** The error that prevented the config or the profile from loading. */
  readonly problem: string | undefined;
  private readonly repos = new Map<string, Repo>();
  private cachedRoots: { home: string; tempDirectories: string[] } | undefined;

  constructor(
    installation: Installation,
    env: Env,
    { agent, cwd, startDirectory }: CallOrigin,
    previousWorkspace?: Workspace,
  ) {
    const mounts =
      previousWorkspace?.disk.mounts ??
      new Mounts(env, [cwd, startDirectory ?? cwd, installation.claudeDir, getHomeDirectory(env)]);
    this.disk = new Disk(this.journal, mounts, previousWorkspace?.disk);
    this.git = previousWorkspace?.git ?? new GitRunner(env);
    this.agent = agent;
    this.installation = installation;
    this.profile = installation.profile;
    this.env = env;
    this.cwd = resolvePath('/', cwd);
    this.startDirectory = this.resolveRealPath(
      startDirectory || (installation.scope === 'user' ? cwd : `${installation.claudeDir}/..`),
    );
    const root = this.findRepo(this.startDirectory)?.root ?? this.startDirectory;
    // A dotfiles repository does not make the whole home directory the project.
    this.project = root !== this.startDirectory && containsPath(root, this.home) ? this.startDirectory : root;
    const { configFile, config, problem } = previousWorkspace ?? this.readConfig();
    this.configFile = configFile;
    this.config = config;
    this.problem = problem;
  }

  private readConfig(): Pick<Workspace, 'configFile' | 'config' | 'problem'> {
    const { installation, disk } = this;
    const installedConfigFile = joinPath(resolvePath('/', installation.claudeDir), 'haltline.json');
    const projectConfigFile = joinPath(this.project, '.claude/haltline.json');
    const isInstalledOutsideProject = installation.scope === 'user' || isPinnedCopy(installation);
    const hasProjectConfig =
      projectConfigFile !== installedConfigFile &&
      [projectConfigFile, getLocalConfigPath(projectConfigFile)].some((file) => disk.getKind(file));
    const configFile = isInstalledOutsideProject && hasProjectConfig ? projectConfigFile : installedConfigFile;
    // An existing but unreadable file must not be treated as missing.
    const readConfigFile = (file: string) => disk.readFile(file) ?? (disk.getKind(file) && 'unreadable');
    const { config, problem } = loadConfig(
      configFile,
      (file) => readConfigFile(file) ?? (file === projectConfigFile ? readConfigFile(installedConfigFile) : undefined),
    );
    const userConfig =
      installation.scope === 'user' && hasProjectConfig ? loadConfig(installedConfigFile, readConfigFile) : undefined;
    return {
      configFile,
      config: userConfig ? addUserProtections(userConfig.config, config) : config,
      problem: installation.problem ?? problem ?? userConfig?.problem,
    };
  }

  /** Returns the workspace as it was before the call's first command, for another interpretation. Caches are shared. */
  withEmptyJournal(): Workspace {
    return this.withCwd(this.cwd);
  }

  /** Like `withEmptyJournal`, with `cwd` as the working directory. */
  withCwd(cwd: string): Workspace {
    return new Workspace(
      this.installation,
      this.env,
      { agent: this.agent, cwd, startDirectory: this.startDirectory },
      this,
    );
  }

  resolveRealPath(path: string): string {
    return this.disk.memoizePath(`workspace ${path}`, () => this.disk.resolveRealPath(resolvePath('/', path), true));
  }

  get home(): string {
    return this.getRoots().home;
  }

  private getRoots(): { home: string; tempDirectories: string[] } {
    if (!this.cachedRoots) {
      const home = this.resolveRealPath(getHomeDirectory(this.env));
      const envTempDirectories = [this.env.TMPDIR, this.env.TEMP, this.env.TMP].flatMap((directory) =>
        directory ? [this.resolveRealPath(directory)] : [],
      );
      this.cachedRoots = {
        home,
        tempDirectories: [
          ...TEMP_DIRECTORIES,
          ...envTempDirectories.filter((directory) => !containsPath(directory, home)),
        ],
      };
    }
    return this.cachedRoots;
  }

  /** True if `path` is inside a temp directory. A project or home directory located there is not temporary. */
  isTemporary(path: string): boolean {
    const tempDirectories = [...this.getRoots().tempDirectories, PLATFORM_TEMP_PATTERN.exec(path)?.[0] ?? '/tmp'];
    const overlapsPersistentRoot = (tempDirectory: string, persistentRoot: string) =>
      containsPath(tempDirectory, persistentRoot) &&
      (containsPath(persistentRoot, path) || containsPath(path, persistentRoot));
    return tempDirectories.some(
      (tempDirectory) =>
        containsPath(tempDirectory, getParentPath(path)) &&
        !overlapsPersistentRoot(tempDirectory, this.project) &&
        !overlapsPersistentRoot(tempDirectory, this.home),
    );
  }

  /** Returns the repository that git would discover from `directory`. */
  findRepo(directory: string, gitDir?: string): Repo | undefined {
    const root = gitDir ? directory : this.disk.findUp(directory, '.git');
    if (!root) return undefined;
    const candidate = new Repo(this, root, gitDir);
    if (!gitDir && !candidate.exists) return root === '/' ? undefined : this.findRepo(getParentPath(root));
    const repo = this.repos.get(candidate.key) ?? candidate;
    this.repos.set(repo.key, repo);
    return repo;
  }

  listSubmodules({ root }: Repo): Repo[] {
    const gitmodulesText = this.disk.readFile(joinPath(root, '.gitmodules')) ?? '';
    return [...gitmodulesText.matchAll(/^\s*path\s*=\s*(.*\S)/gm)].flatMap(([, path = '']) => {
      const directory = resolvePath(root, path);
      const repo = directory === root ? undefined : this.findRepo(directory);
      return repo?.root === directory ? [repo, ...this.listSubmodules(repo)] : [];
    });
  }

  /** Returns the root of the project's worktree that contains `path`. Worktrees may be nested. */
  findWorkTreeRoot(path: string): string | undefined {
    const project = containsPath(this.project, path) ? this.project : undefined;
    if (project && !this.disk.getKind(joinPath(project, '.git/worktrees'))) return project;
    const [repo, projectRepo] = [this.findRepo(path), this.findRepo(this.project)];
    return projectRepo?.root === this.project && repo?.commonDir === projectRepo.commonDir ? repo.root : project;
  }
}
