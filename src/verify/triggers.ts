import { availableParallelism } from 'node:os';
import type { Config, Rule, RuleExample } from '../guard/index.ts';
import { getRuleLevel, truncateText } from '../guard/index.ts';
import { RULES } from '../rules.ts';
import type { Check } from './check.ts';
import { createCheckFactories } from './check.ts';
import type { HookResult, SpawnContext } from './hook.ts';
import { createEventJson, runHook, summarizeHookResult } from './hook.ts';

const { pass, fail, skip } = createCheckFactories('triggers');

interface RuleTest {
  id: string;
  stops: RuleExample[];
  passes: RuleExample[];
  spawnContext: SpawnContext;
  fix: string;
}

const formatExample = (example: RuleExample): string =>
  `\`${truncateText(typeof example === 'string' ? example : JSON.stringify(example), 80)}\``;

/**
 * Exit code 0 is not enough, since a permission prompt also exits with 0. A pass may print a message about its
 * checkpoint.
 */
const isPass = ({ status, stdout }: HookResult): boolean => status === 0 && !stdout.includes('"permissionDecision"');

async function runRuleTest(command: string, { id, stops, passes, spawnContext, fix }: RuleTest): Promise<Check> {
  for (const trigger of stops) {
    const result = await runHook(command, createEventJson(trigger, spawnContext.cwd), spawnContext);
    if (result.status !== 2 || !result.stderr.includes(`(${id})`))
      return fail(id, `${id} did not stop ${formatExample(trigger)} (${summarizeHookResult(result)})`, fix);
  }
  for (const safeExample of passes) {
    const result = await runHook(command, createEventJson(safeExample, spawnContext.cwd), spawnContext);
    if (!isPass(result))
      return fail(
        id,
        `The safe example of ${id}, ${formatExample(safeExample)}, did not pass (${summarizeHookResult(result)})`,
        fix,
      );
  }
  return pass(id, `stopped ${stops.map(formatExample).join(', ')}`);
}

export interface TriggerOptions {
  /** The hook command from the settings. */
  command: string;
  config: Config;
  installedRules: string[];
  sandbox: SpawnContext;
  /**
   * The real repository, whose scripts the examples of custom rules may need. Evaluating a call changes nothing in it.
   */
  repository: SpawnContext;
  repairAdvice: string;
  onProgress(completedCount: number, totalCount: number, id: string): void;
}

/**
 * Evaluates the safe shell examples in one call, each in a subshell, because hook startup dominates the self-test's
 * time. git examples are excluded, since they would change each other's state. Returns the ids of the batched rules, or
 * none if the call is stopped.
 */
async function runSafeExampleBatch(rules: Rule[], { command, sandbox }: TriggerOptions): Promise<string[]> {
  const batchedRules = rules.filter(
    ({ passes: [safeExample] }) => typeof safeExample === 'string' && !safeExample.startsWith('git '),
  );
  if (batchedRules.length === 0) return [];
  const script = batchedRules.map(({ passes: [safeExample] }) => `(${safeExample})`).join('\n');
  return isPass(await runHook(command, createEventJson(script, sandbox.cwd), sandbox))
    ? batchedRules.map(({ id }) => id)
    : [];
}

/** Sends each active rule's trigger and safe example through the hook. */
export async function checkTriggers(options: TriggerOptions): Promise<Check[]> {
  const { config } = options;
  const builtInRules = RULES.filter(({ id }) => options.installedRules.includes(id));
  // With checkpoints disabled, the user has opted out of backups, so `files/no-copy` counts as off.
  const getEffectiveLevel = (id: string) =>
    id === 'files/no-copy' && !config.checkpoints.enabled ? 'off' : getRuleLevel(config, id);
  const isBlocking = ({ id }: { id: string }) => ['block', 'ask'].includes(getEffectiveLevel(id));
  const passedRuleIds = await runSafeExampleBatch(builtInRules.filter(isBlocking), options);
  const createRuleTest = ({ id, stops: [trigger], passes: [safeExample] }: Rule): RuleTest => ({
    id,
    stops: [trigger],
    passes: passedRuleIds.includes(id) ? [] : [safeExample],
    spawnContext: options.sandbox,
    fix: options.repairAdvice,
  });
  const allTests = [
    ...builtInRules.map(createRuleTest),
    ...config.ownRules.map((rule) => ({
      ...rule,
      spawnContext: options.repository,
      fix: 'Correct the rule or its examples in haltline.json.',
    })),
  ];
  const activeTests = allTests.filter(isBlocking);
  const checks: Check[] = [];
  const queue = activeTests.entries();
  let completedCount = 0;
  const runWorker = async () => {
    for (const [index, ruleTest] of queue) {
      checks[index] = await runRuleTest(options.command, ruleTest);
      options.onProgress(++completedCount, activeTests.length, ruleTest.id);
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism() + 2, 8) }, runWorker));
  const inactiveTests = allTests.filter(
    (ruleTest) => !isBlocking(ruleTest) && !(ruleTest.id.startsWith('strict/') && config.preset !== 'strict'),
  );
  return [...checks, ...inactiveTests.map(({ id }) => skip(id, `${id} is set to ${getEffectiveLevel(id)}`))];
}
