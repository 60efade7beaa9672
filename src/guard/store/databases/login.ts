// Finds a database's user and password each time that they are needed, since no record holds a password.

import { isLoopbackHost, normalizeEngineName } from '../../database-config/connection.ts';
import type { DatabaseAddress } from '../../model/database-address.ts';
import { DEFAULT_PORTS } from '../../model/database-address.ts';
import { parseEnvFile } from '../../util/env.ts';
import { containsPath, joinPath, listPathAndAncestors } from '../../util/paths.ts';
import { decodePercentEscapes, splitWords } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Engine } from './engine.ts';
import { getSupabasePassword } from './supabase.ts';

export interface Login {
  user?: string;
  password?: string;
}

const ENV_FILES = splitWords('.env.development.local .env.local .env.development .env');

/** The scheme, user, password, host, port and name in `postgres://app:secret@localhost:5432/shop`. */
const LOGIN_URL_PATTERN =
  /\b([a-z\d]+)(?:\+\w+)?:\/\/([^\s:/@"']+)(?::([^\s"]*))?@([^\s/:?"']*|\[::1\])(?::(\d+))?\/([^\s?"'`]*)/g;

/** `PGPASSWORD=secret psql`, `user=app password=secret` and `mysql -psecret`, but not `SET password='secret'`. */
const COMMAND_PASSWORD_PATTERN =
  /(?:PGPASSWORD=|MYSQL_PWD=|(?:[-?&]|=\w[\w.]* )password=|\b(?:mysql|mariadb)\b.*? -p)(?:'([^']*)'|"([^"]*)"|([^\s'"]+))/;

/** `password: 'secret'` in code, and `password: secret` alone on a line of YAML. */
const createSettingPattern = (key: string): RegExp =>
  new RegExp(`\\b(?:${key})["']?\\s*(?::|=>?)\\s*["']([^"'\\n]+)["']|^ +(?:${key}): +([\\w-]+)\\r?$`, 'im');

const findCapture = (regex: RegExp, text: string): string | undefined => regex.exec(text)?.slice(1).find(Boolean);

const decodeComponent = (text: string | undefined) => text && decodePercentEscapes(text);

/** From a URL of this server, and if there is one, of this database. */
function findLoginInUrls(texts: readonly string[], address: DatabaseAddress): Login | undefined {
  const urls = texts
    .flatMap((text) => [...text.matchAll(LOGIN_URL_PATTERN)])
    .filter(([, scheme = '', user, , host, port = DEFAULT_PORTS[address.engine]]) => {
      const isSameServer =
        normalizeEngineName(scheme) === address.engine && isLoopbackHost(host) && port === address.port;
      return isSameServer && (!address.user || address.user === decodeComponent(user));
    });
  const [, , user, password] = urls.find((url) => decodeComponent(url[6]) === address.name) ?? urls[0] ?? [];
  return user ? { user: decodeComponent(user), password: decodeComponent(password) } : undefined;
}

/** `command` is the text of the call, where there is one. What stays unknown is left to the tools' own files. */
export function findLogin(workspace: Workspace, engine: Engine, address: DatabaseAddress, command: string): Login {
  // Once the call is over, whoever runs an undo may give another user's login.
  const overrideLogin = command
    ? undefined
    : findLoginInUrls([workspace.env.DATABASE_URL ?? ''], { ...address, user: undefined });
  if (overrideLogin?.password) return overrideLogin;

  const readText = (path: string) => workspace.disk.readFile(path) ?? '';
  const directories = [
    ...listPathAndAncestors(address.dir).filter((directory) => containsPath(workspace.project, directory)),
    workspace.project,
  ];
  const envFiles = directories.flatMap((directory) =>
    ENV_FILES.map((name) => parseEnvFile(readText(joinPath(directory, name)))),
  );
  const config = address.config ? readText(address.config) : '';
  const environments = [workspace.env, parseEnvFile(config), ...envFiles];
  const findVariable = (names: string[]) =>
    environments.flatMap((environment) => names.map((name) => environment[name])).find(Boolean);

  const values = environments.flatMap((environment) =>
    Object.values(environment).filter((value) => value !== undefined),
  );
  const scripts = readText(joinPath(address.dir, 'package.json'));
  const url = findLoginInUrls([command, ...values, config, scripts], address);
  const findInConfig = (key: string) => findCapture(createSettingPattern(key), config);
  return {
    user: address.user ?? url?.user ?? findVariable(engine.userVariables) ?? findInConfig('username|user'),
    password:
      url?.password ||
      getSupabasePassword(address) ||
      findCapture(COMMAND_PASSWORD_PATTERN, command) ||
      findVariable(engine.passwordVariables) ||
      findInConfig('password'),
  };
}
