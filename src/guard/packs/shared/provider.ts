import type { Database } from '../../model/effects/data.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { CommandRule } from '../../model/pack.ts';
import { defineDeletionRule } from '../../model/pack.ts';
import { DELETE_VERB_PATTERN, STATEFUL_RESOURCE_PATTERN } from '../../parsers/http/resource-patterns.ts';
import { findOptionValue, listArgParses, ParsedArgs } from '../../util/args.ts';
import { SCRATCH_NAME_PATTERN, TEST_WORD_PATTERN } from '../../util/path-classification.ts';
import { isKnown } from '../../util/placeholders.ts';

/**
 * Matches a verb such as `delete-db-instance`, and the `rb` of `aws s3 rb`. `remove-instances` and `delete-x-from-y`
 * only remove a member from a group, and `delete-x-for-y` does not delete y.
 */
const COMPOUND_DELETE_VERB_PATTERN = /^((batch-)?delete|terminate|purge)-(?!.*-(from|for)-)|^rb$/;
/** Captures the resource type of a compound verb: `db-instance` in `delete-db-instance`. */
const COMPOUND_VERB_RESOURCE_PATTERN = /(?:delete|terminate|purge)-(.*)/;

const isDeleteVerb = (word: string): boolean =>
  DELETE_VERB_PATTERN.test(word) || COMPOUND_DELETE_VERB_PATTERN.test(word);

/**
 * True if the command has a deleting verb next to a stateful resource type, as in `delete-db-instance`, `sql instances
 * delete` and `delete cluster`.
 */
function isStatefulResourceDeletion({ program, args }: Invocation, extraResourcePattern?: RegExp): boolean {
  return listArgParses(args).some(({ operands }) => {
    const commandWords = operands.slice(0, program === 'aws' ? 2 : undefined).flatMap((operand) => operand.split(':'));
    const verbIndex = commandWords.findIndex(isDeleteVerb);
    if (verbIndex < 0) return false;
    const adjacentWord = commandWords[verbIndex === 0 ? 1 : verbIndex - 1] ?? '';
    const resourceType = COMPOUND_VERB_RESOURCE_PATTERN.exec(commandWords[verbIndex] ?? '')?.[1] ?? adjacentWord;
    return (
      STATEFUL_RESOURCE_PATTERN.test(resourceType) || extraResourcePattern?.test(`${commandWords[0]} ${resourceType}`)
    );
  });
}

/**
 * Creates the deletion rule of a cloud provider. `extraResourcePattern` matches provider-specific resources in the form
 * "service resource".
 */
export const createProviderRule = (
  spec: Pick<CommandRule, 'id' | 'command' | 'instead' | 'insteadByCommand' | 'stops' | 'passes'>,
  extraResourcePattern?: RegExp,
): CommandRule =>
  defineDeletionRule({
    ...spec,
    unless: '--dry-run|--dryrun|--what-if|--generate-cli-skeleton',
    when: (_, invocation) =>
      invocation.args.at(-1) !== 'help' && isStatefulResourceDeletion(invocation, extraResourcePattern),
    loses: 'a cloud resource and the data in it',
  });

export const STACK_LOSS = 'every resource of the stack, databases and buckets included';

export const DELETE_VERB_ALTERNATIVES = 'delete|destroy|remove|rm';

export const HOSTED_RESOURCE_LOSS = 'a hosted resource and the data in it';

/** Returns a resolver that takes the database name from `nameOptions`, or else from the operand at `operandIndex`. */
export const createNamedDatabaseResolver =
  (engine: string, host: string, operandIndex: number, nameOptions = '') =>
  (invocation: Invocation): Database => ({
    engine,
    host,
    name: findOptionValue(invocation.args, nameOptions) ?? new ParsedArgs(invocation.args).operands[operandIndex],
  });

const CI_WORD_PATTERN = /(^|[-_.])ci([-_.]|$)/;

/** True if `name` marks a resource as one for tests, scratch work or CI. */
export const isDisposableResourceName = (name: string): boolean =>
  isKnown(name) && [TEST_WORD_PATTERN, SCRATCH_NAME_PATTERN, CI_WORD_PATTERN].some((pattern) => pattern.test(name));
