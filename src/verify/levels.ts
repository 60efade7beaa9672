// Lists the rules that a config sets to a non-blocking level.
import type { Config, Level } from '../guard/index.ts';
import { getPackId, getRuleLevel, RULE_IDS } from '../guard/index.ts';

/** The packs that every repository needs, regardless of its stack. */
const ESSENTIAL_PACK_IDS = ['files', 'git', 'secrets', 'self'];

export const NON_BLOCKING_LEVELS = ['off', 'warn', 'save'] as const;

/** For each level, the ids of the packs that are entirely at that level, and of the other rules at it. */
export type LoweredRules = Record<(typeof NON_BLOCKING_LEVELS)[number], string[]>;

/**
 * Returns the ids of the preset's rules and the custom rules. Under `balanced`, strict rules are omitted, so they are
 * not reported as off.
 */
export const listPresetRuleIds = ({ preset, ownRules }: Config): string[] => [
  ...RULE_IDS.filter((id) => preset === 'strict' || getPackId(id) !== 'strict'),
  ...ownRules.map(({ id }) => id),
];

const isEssential = (name: string): boolean => ESSENTIAL_PACK_IDS.includes(getPackId(name));

/** Replaces the rule ids of each complete pack in `ids` with the pack id. Essential packs sort first. */
export function collapseRuleIds(ids: string[], config: Config): string[] {
  const incompletePacks = new Set(listPresetRuleIds(config).flatMap((id) => (ids.includes(id) ? [] : [getPackId(id)])));
  const names = new Set(ids.map((id) => (incompletePacks.has(getPackId(id)) ? id : getPackId(id))));
  return [...names].sort((a, b) => Number(isEssential(b)) - Number(isEssential(a)));
}

const listRulesAtLevels = (config: Config, ...levels: Level[]): string[] =>
  collapseRuleIds(
    listPresetRuleIds(config).filter((id) => levels.includes(getRuleLevel(config, id))),
    config,
  );

export const getLoweredRules = (config: Config): LoweredRules => ({
  off: listRulesAtLevels(config, 'off'),
  warn: listRulesAtLevels(config, 'warn'),
  save: listRulesAtLevels(config, 'save'),
});

/** Returns the essential rules at `off` or `warn`. Neither level prevents a loss. */
export const listUnenforcedCoreRules = (config: Config): string[] =>
  listRulesAtLevels(config, 'off', 'warn').filter(isEssential);
