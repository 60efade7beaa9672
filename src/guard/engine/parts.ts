/**
 * The lazily loaded parts of the guard. The engine accesses them only through this interface, and scripts/build.ts
 * emits one file per part.
 */
export interface Parts<State = typeof import('./state-part.ts')> {
  bash(): typeof import('../interpreters/bash/interpreter.ts');
  mask(): typeof import('./masking.ts');
  packs(): typeof import('../packs/index.ts');
  state(): State;
  store(): typeof import('./store-part.ts');
  tools(): typeof import('../packs/tools.ts');
}
