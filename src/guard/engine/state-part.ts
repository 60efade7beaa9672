// The exports of the `state` part, which checks effects against the workspace. It also holds the store's rarely used
// code.

export { checkEffect } from '../rules/index.ts';
export { takeDump } from '../store/databases/take.ts';
export { collectGarbage } from '../store/gc/collect.ts';
export { importLegacyCheckpoints } from '../store/migration/import.ts';
export { createExplainObserver } from './explain.ts';
export { createFindings } from './findings.ts';
