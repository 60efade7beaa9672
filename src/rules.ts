import type { Pack, Rule } from './guard/index.ts';
import { getPackId, listCoreRules, TOOL_PACKS } from './guard/index.ts';

const SQL_ENGINES = ['postgres', 'mysql', 'sqlite', 'sqlserver', 'duckdb', 'clickhouse'];

const CORE_RULES_BY_PACK = Map.groupBy(listCoreRules(), ({ id }) => getPackId(id));

const CORE_PACKS: Pack[] = [...CORE_RULES_BY_PACK].map(([id, rules]) => ({
  id,
  rules,
  detect: id === 'sql' ? { databases: SQL_ENGINES } : undefined,
}));

/**
 * Every pack that has rules: first the core packs, which check the effects of any tool, then the tool-specific packs.
 */
export const PACKS: Pack[] = [...CORE_PACKS, ...TOOL_PACKS].filter(({ rules }) => rules.length > 0);

export const RULES: Rule[] = PACKS.flatMap(({ rules }) => rules);
