// Runs an agent's real client against the mock model, with a scratch home directory whose config trusts the repository.
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import { splitWords } from '../guard/index.ts';
import { listCodexHooks } from './codex.ts';
import type { SpawnContext } from './hook.ts';
import type { MockModel, ToolCall } from './mock-model.ts';
import { startMockModel } from './mock-model.ts';
import { writeFiles } from './sandbox.ts';

const DUMMY_API_KEY = 'haltline-verify-dummy';
const PROMPT = 'verify';
const TIMEOUT_SECONDS = 90;

interface DriverContext extends SpawnContext {
  clientPath: string;
  url: string;
  home: string;
  calls: ToolCall[];
}

interface LaunchOptions {
  args: string[];
  env: Record<string, string>;
}

export interface ClientDriver {
  createShellCall(command: string): ToolCall;
  /** Returns the calls that write a whole file. Some clients overwrite only a file that was read first. */
  createWriteCalls(path: string, text: string): ToolCall[];
  /** Writes the client's config to the home directory, and returns its arguments and environment. */
  prepare(context: DriverContext): LaunchOptions | Promise<LaunchOptions>;
}

const createVariables = (names: string, value: string) =>
  Object.fromEntries(splitWords(names).map((name) => [name, value]));

/**
 * The variables that point Claude Code to `url`. Pass them in both the environment and `--settings`: a project's `env`
 * overrides the process environment, and `--settings` overrides both.
 */
export const createMockModelEnv = (url: string): Record<string, string> => ({
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: DUMMY_API_KEY,
  ...createVariables('ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_UNIX_SOCKET', ''),
  ...createVariables('HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy', ''),
  ...createVariables('NO_PROXY no_proxy', '127.0.0.1'),
  ...createVariables('BEDROCK VERTEX FOUNDRY MANTLE ANTHROPIC_AWS'.replace(/\w+/g, 'CLAUDE_CODE_USE_$&'), '0'),
  ...createVariables('CLAUDE_CODE_ENABLE_TELEMETRY ENABLE_TOOL_SEARCH', '0'),
  ...createVariables('CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER', '1'),
});

export const CLIENT_DRIVERS: Record<string, ClientDriver> = {
  claude: {
    createShellCall: (command) => ({ name: 'Bash', input: { command } }),
    createWriteCalls: (path, content) => [
      { name: 'Read', input: { file_path: path } },
      { name: 'Write', input: { file_path: path, content } },
    ],
    prepare({ url, calls, home, cwd, env: { CLAUDE_CONFIG_DIR: configDir = home } }) {
      // A project's mod loads only in a trusted directory.
      const trustConfig = { projects: { [cwd]: { hasTrustDialogAccepted: true } } };
      writeFiles(configDir, { '.claude.json': JSON.stringify(trustConfig) });
      const env = createMockModelEnv(url);
      const settings = { env, apiKeyHelper: '', permissions: { allow: [...new Set(calls.map(({ name }) => name))] } };
      const flags = splitWords('--permission-mode dontAsk --strict-mcp-config --settings');
      return { args: ['-p', PROMPT, ...flags, JSON.stringify(settings)], env };
    },
  },

  codex: {
    createShellCall: (cmd) => ({ name: 'exec_command', input: { cmd } }),
    createWriteCalls: (path, text) => [
      {
        name: 'apply_patch',
        input: `*** Begin Patch\n*** Add File: ${path}\n${text.trimEnd().replace(/^/gm, '+')}\n*** End Patch\n`,
      },
    ],
    async prepare({ clientPath, url, home, cwd, env }) {
      const config = {
        // The only bundled model that has apply_patch and calls its tools directly.
        model: 'gpt-5.5',
        model_provider: 'mock',
        model_providers: { mock: { name: 'mock', base_url: `${url}/v1`, env_key: 'MOCK_KEY', wire_api: 'responses' } },
        check_for_update_on_startup: false,
        analytics: { enabled: false },
        features: { plugins: false, apps: false, daemon_auto_start: false, daemon_updates: false },
        projects: { [cwd]: { trust_level: 'trusted' } },
      };
      const writeConfig = (extraConfig?: object) =>
        writeFiles(home, { '.codex/config.toml': stringify({ ...config, ...extraConfig }) });
      writeConfig();
      const hooks = (await listCodexHooks(clientPath, { cwd, env })) ?? [];
      writeConfig({
        hooks: { state: Object.fromEntries(hooks.map((hook) => [hook.key, { trusted_hash: hook.currentHash }])) },
      });
      // Codex's sandbox cannot start in most containers, and does not confine hooks.
      return { args: ['exec', '--sandbox', 'danger-full-access', PROMPT], env: { MOCK_KEY: DUMMY_API_KEY } };
    },
  },

  gemini: {
    createShellCall: (command) => ({ name: 'run_shell_command', input: { command } }),
    createWriteCalls: (path, content) => [{ name: 'write_file', input: { file_path: path, content } }],
    prepare({ url, home, cwd }) {
      writeFiles(home, {
        '.gemini/trustedFolders.json': JSON.stringify({ [cwd]: 'TRUST_FOLDER' }),
        '.gemini/settings.json': JSON.stringify({
          security: { auth: { selectedType: 'gemini-api-key' } },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
          privacy: { usageStatisticsEnabled: false },
        }),
      });
      return {
        args: [...splitWords('-m gemini-2.5-pro --approval-mode yolo -p'), PROMPT],
        env: { GEMINI_API_KEY: DUMMY_API_KEY, GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_NO_RELAUNCH: 'true' },
      };
    },
  },

  copilot: {
    createShellCall: (command) => ({ name: 'bash', input: { command, description: PROMPT } }),
    createWriteCalls: (path, text) => [{ name: 'create', input: { path, file_text: text } }],
    prepare({ url, home, cwd }) {
      writeFiles(home, { '.copilot/config.json': JSON.stringify({ trustedFolders: [cwd] }) });
      return {
        args: ['--allow-all-tools', '-p', PROMPT],
        env: {
          COPILOT_OFFLINE: 'true',
          COPILOT_AUTO_UPDATE: 'false',
          COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
          COPILOT_PROVIDER_API_KEY: DUMMY_API_KEY,
          COPILOT_MODEL: 'mock',
        },
      };
    },
  },

  opencode: {
    createShellCall: (command) => ({ name: 'bash', input: { command, description: PROMPT } }),
    createWriteCalls: (filePath, content) => [{ name: 'write', input: { filePath, content } }],
    prepare({ url, home }) {
      const options = { baseURL: `${url}/v1`, apiKey: DUMMY_API_KEY };
      writeFiles(home, {
        '.config/opencode/opencode.json': JSON.stringify({
          share: 'disabled',
          model: 'mock/mock',
          enabled_providers: ['mock'],
          provider: { mock: { npm: '@ai-sdk/openai-compatible', options, models: { mock: {} } } },
        }),
      });
      const disableVariables = 'AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD'.replace(
        /\w+/g,
        'OPENCODE_DISABLE_$&',
      );
      return { args: ['run', PROMPT], env: { ...createVariables(disableVariables, '1'), npm_config_offline: 'true' } };
    },
  },
};

/** Makes the real client execute `calls`, which a mock model proposes. Returns the client's result for each call. */
export async function driveClient(
  clientPath: string,
  calls: ToolCall[],
  { cwd, env }: SpawnContext,
  driver = CLIENT_DRIVERS.claude as ClientDriver,
): Promise<Pick<MockModel, 'results' | 'requests'> & { output: string }> {
  if (!env.HOME) throw new Error('a client needs a scratch home');
  const mockModel = await startMockModel(calls);
  try {
    const launchOptions = await driver.prepare({ clientPath, calls, url: mockModel.url, home: env.HOME, cwd, env });
    const { all: output, timedOut } = await execa(clientPath, launchOptions.args, {
      cwd,
      env: { ...env, ...launchOptions.env },
      extendEnv: false,
      stdin: 'ignore',
      all: true,
      reject: false,
      timeout: TIMEOUT_SECONDS * 1000,
      forceKillAfterDelay: 500,
    });
    const { results, requests } = mockModel;
    return { results, requests, output: timedOut ? `it did not finish within ${TIMEOUT_SECONDS} s` : (output ?? '') };
  } finally {
    mockModel.close();
  }
}
