// Helpers for the migration tools of Go, Rust, the JVM and .NET, and for language-independent ones.

import { parseDatabaseUrl, resolveDatabaseFromVariables } from '../../database-config/connection.ts';
import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import { findOptionValue } from '../../util/args.ts';

/** Matches the options that name a second database, which the tool only reads or uses as scratch space. */
const SECONDARY_URL_OPTION_PATTERN = /dev-url|reference|--to\b/i;
/** Matches the option before an inline value, such as `-Dflyway.url=`. */
const OPTION_PREFIX_PATTERN = /^-[\w.-]+=/;
const CONNECTION_STRING_PATTERN = /^(jdbc:|(postgres|mysql|sqlite)\w*:\/\/)|\bdbname=/;

/** Returns the first connection string in `args`, skipping those of secondary databases. */
function findUrlArgument(args: readonly string[]): string | undefined {
  return args
    .filter((arg, index) => !SECONDARY_URL_OPTION_PATTERN.test(`${args[index - 1]} ${arg.split('=')[0]}`))
    .map((arg) => arg.replace(OPTION_PREFIX_PATTERN, ''))
    .find((arg) => CONNECTION_STRING_PATTERN.test(arg));
}

/**
 * Returns a resolver that takes the database URL from an option, an operand or a `-Dname=` property, or else from
 * `variableName`.
 */
export const createMigratorDatabaseResolver =
  (variableName = '', envFiles: string[] = []) =>
  (invocation: Invocation): Database => {
    const url =
      findOptionValue(invocation.args, '--database-url -D -u --url -url -database --connection') ??
      findUrlArgument(invocation.args);
    return url
      ? parseDatabaseUrl(url, 'the command line', invocation)
      : resolveDatabaseFromVariables(invocation, variableName, envFiles);
  };

export const MAVEN_COMMAND = 'mvn|mvnw ...';

export const GRADLE_COMMAND = 'gradle|gradlew ...';
