/** Finds NIXL's C library. */
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { findInstalled } from '../common/installed.ts';

const VERSION = '1.5.2';

/** What `stuntrig setup` installs, the folder that it gets, and the library's place in that. */
export const NIXL_WHEEL = {
  requirement: `nixl-cu12==${VERSION}`,
  folder: `nixl-${VERSION}`,
  library: join('.nixl_cu12.mesonpy.libs', 'libnixl_capi.so'),
} as const;

/** `setting` is `STUNTRIG_NIXL`. When it is set, nothing else is tried. */
export function locateNixl(setting: string | undefined, starts?: readonly string[]): string {
  if (setting !== undefined) {
    if (isFile(setting)) return resolve(setting);
    throw new UsageError(
      `STUNTRIG_NIXL is ${JSON.stringify(setting)}, which is no file. Set it to the path of ` +
        'libnixl_capi.so, or unset it and run `npx stuntrig setup`.',
    );
  }
  const installed = findInstalled(join(NIXL_WHEEL.folder, NIXL_WHEEL.library), starts);
  if (installed !== undefined) return installed;
  throw new UsageError(
    'Hardware mode needs NIXL, which is not installed. Run `npx stuntrig setup` ' +
      "(`npm run setup:hardware` in stuntrig's checkout), which needs no GPU, or set " +
      'STUNTRIG_NIXL to the path of libnixl_capi.so.',
  );
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
