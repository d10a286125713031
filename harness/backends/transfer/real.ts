/** The real side: NVIDIA's NIXL, through the adapter in native/transfer. */
import { messageOf, UsageError } from '../../core/errors.ts';
import type { SideContext } from '../../core/side.ts';
import { loadAddon } from '../common/addon.ts';
import type { Driver } from './driver.ts';
import { locateNixl } from './library.ts';
import { sideOver, type TransferSide } from './side.ts';

/** `setting` is `STUNTRIG_NIXL`. Throws, with the remedy, if the library or the addon is missing. */
export function openRealDriver(setting: string | undefined): { driver: Driver; library: string } {
  const library = locateNixl(setting);
  const NativeDriver = loadAddon()['TransferDriver'] as new (library: string) => Driver;
  try {
    return { driver: new NativeDriver(library), library };
  } catch (cause) {
    throw new UsageError(
      `NIXL does not load: ${messageOf(cause)}\nSet STUNTRIG_NIXL to a working ` +
        'libnixl_capi.so, or unset it and run `npx stuntrig setup --force`.',
      { cause },
    );
  }
}

export function openReal(context: SideContext): TransferSide {
  const { driver, library } = openRealDriver(context.settings.nixl);
  return sideOver(driver, context, `transfer: NIXL over UCX and loopback TCP, from ${library}`);
}
