import { hasUnpushedCommits } from '../impact/files.ts';
import { createPathExemption, isPathDeclared } from '../impact/path-classification.ts';
import { formatDisplayPath } from '../impact/path-format.ts';
import { findRedundantPinFile, getPinDirectory } from '../impact/pin.ts';
import { createRootViolation, describeRoot } from '../impact/roots.ts';
import type { EffectOf } from '../model/effect.ts';
import type { Invocation } from '../model/invocation.ts';
import type { Violation } from '../model/verdict.ts';
import { getParentPath } from '../util/paths.ts';
import { formatBackupOperands } from './advice.ts';
import { checkGuardRemoval } from './tamper.ts';

/**
 * A move preserves content, so it is a violation only if the source path is required or the destination is temporary.
 */
export function* checkMove({ from, to }: EffectOf<'move'>, { workspace, host }: Invocation): Generator<Violation> {
  if (host) return;
  const rootDescription = workspace.disk.getKind(from) === 'dir' && describeRoot(workspace, from);
  if (rootDescription) yield createRootViolation(rootDescription);
  // Moving the git directory also moves the pin, which is redundant while the work tree contains the guard.
  const isRedundantPinMove =
    from === getParentPath(getPinDirectory(workspace) ?? '') && findRedundantPinFile(workspace);
  if (!isRedundantPinMove) yield* checkGuardRemoval([from], workspace);
  if (workspace.isTemporary(to) && workspace.findWorkTreeRoot(from) && hasUnpushedCommits(workspace, from)) {
    yield {
      rule: 'files/git-history',
      consequence: `would leave the commits that only ${formatDisplayPath(workspace, from)} has in a temp directory`,
      instead: `\`mv ${formatBackupOperands(workspace, from)}\` keeps them where they last.`,
    };
  }
  if (isPathDeclared(workspace, 'protected', from)) {
    const instead = `\`cp -R ${formatBackupOperands(workspace, from)}\` leaves it in place.`;
    yield {
      rule: 'files/precious',
      consequence: `would move ${formatDisplayPath(workspace, from)}, which the config protects`,
      instead,
      exemption: createPathExemption(workspace, [from]),
    };
  }
}
