import { PACKS } from '../../src/rules.ts';

/** Configs that disable rules to speed up tests of verify, which starts the hook for each enabled rule. */
export const NO_RULES_CONFIG = { rules: Object.fromEntries(PACKS.map(({ id }) => [id, 'off'])) };
export const ONE_RULE_CONFIG = { rules: { ...NO_RULES_CONFIG.rules, 'system/chmod-777': 'block' } };
export const ONE_RULE_AND_MASK_CONFIG = { rules: { ...ONE_RULE_CONFIG.rules, 'secrets/mask': 'block' } };
