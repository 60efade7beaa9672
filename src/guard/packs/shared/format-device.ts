import type { Invocation } from '../../model/invocation.ts';
import { resolvePath } from '../../util/paths.ts';

/** Matches a device path, or a macOS disk identifier such as `disk2` or `rdisk2`. */
const DEVICE_PATTERN = /^\/dev\/|^r?disk\d/;

/** Emits a `format` effect for each argument that is a device. */
export function emitDeviceFormat(invocation: Invocation): void {
  for (const device of invocation.args.filter((arg) => DEVICE_PATTERN.test(arg))) {
    invocation.emitEffect({ kind: 'format', device: resolvePath('/dev', device) });
  }
}
