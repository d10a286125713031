import { UsageError } from '../core/errors.ts';
import type { Settings } from '../core/settings.ts';
import type { DeviceDriver } from '../core/station.ts';

export function defaultDriver({ driver = 'No driver' }: Settings): DeviceDriver {
  throw new UsageError(`${driver} lists no devices. Set STUNTRIG_DEVICES, as in 0,2-4.`);
}
