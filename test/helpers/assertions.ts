import { expect } from 'vitest';

/** Asserts that the response of the Claude Code hook is a stop by `rule` whose message contains `cause`. */
export function expectStop({ status, stderr, stdout }, rule, cause = '') {
  expect(stderr).toMatch(new RegExp(`haltline stopped this command \\(${rule}\\)`));
  expect(stderr).toContain(cause);
  expect(status).toBe(2);
  const { permissionDecision, permissionDecisionReason } = JSON.parse(stdout).hookSpecificOutput;
  expect([permissionDecision, stderr]).toEqual(['deny', expect.stringContaining(permissionDecisionReason)]);
}
