import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { emitDeviceFormat } from '../shared/format-device.ts';

const DRY_RUN_OPTIONS = ['-n', '--no-act'];

/** Returns a handler that formats the devices if an argument matches `destructiveArgPattern`, except in a dry run. */
function createFormatHandler(destructiveArgPattern: RegExp): ProgramHandler {
  return (invocation) => {
    const isDestructive = invocation.args.some((arg) => destructiveArgPattern.test(arg));
    const isDryRun = invocation.args.some((arg) => DRY_RUN_OPTIONS.includes(arg));
    if (isDestructive && !isDryRun) emitDeviceFormat(invocation);
  };
}

export default definePack({
  id: 'disks',
  programs: {
    'mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard pvcreate lvremove': emitDeviceFormat,
    wipefs: createFormatHandler(/^(-\w*[ao]|--all|--offset)/),
    'sgdisk sfdisk': createFormatHandler(/^(-[Zzod]|--zap|--clear|--delete)/),
    parted: createFormatHandler(/^(mklabel|mktable|rm)$/),
    'diskutil cryptsetup nvme': createFormatHandler(
      /^(erase|zeroDisk|randomDisk|secureErase|partitionDisk|reformat|luksFormat|format$)/i,
    ),
  },
});
