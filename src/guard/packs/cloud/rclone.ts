import { deleteSelectedPaths } from '../../model/file-operations.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { hasOption } from '../../model/pattern.ts';
import { ParsedArgs } from '../../util/args.ts';
import { listExtraneousPaths } from '../shared/mirror.ts';

export default definePack({
  id: 'rclone',
  rules: [
    defineDeletionRule({
      id: 'rclone/delete',
      command: ['rclone purge|delete|deletefile|cleanup|dedupe', 'rclone sync * *:*'],
      unless: '-n|--dry-run|--backup-dir',
      loses: 'files in the remote storage',
      instead: '{line} --dry-run',
      stops: ['rclone sync . store:ledger'],
    }),
  ],
  programs: {
    rclone(invocation) {
      const [subcommand, sourceOperand = '', targetOperand = ':'] = new ParsedArgs(invocation.args).operands;
      if (
        subcommand !== 'sync' ||
        targetOperand.includes(':') ||
        hasOption(invocation.args, '-n|--dry-run|--backup-dir')
      )
        return;
      const source = sourceOperand.includes(':') ? undefined : invocation.resolvePath(sourceOperand, true);
      const extraneousPaths = listExtraneousPaths(
        invocation,
        source,
        invocation.resolvePath(targetOperand, true),
        () => false,
      );
      deleteSelectedPaths(invocation, extraneousPaths);
    },
  },
});
