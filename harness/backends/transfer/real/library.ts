/** Finds NIXL's C library, and its version. */
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { findInstalled, UsageError } from '../../../backend.ts';

const VERSION = '1.5.2';
const OLDEST_VERSION = '1.3.2';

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

/**
 * NIXL cannot be asked for its version, but logs it from libnixl_common.so, which every build and
 * every wheel puts beside `library`. Without that file the version is unknown.
 */
export function readNixlVersion(library: string): string | undefined {
  const common = join(dirname(realpathSync(library)), 'libnixl_common.so');
  if (!isFile(common)) return undefined;
  return /NIXL version: \0*(\d+\.\d+\.\d+)/.exec(readFileSync(common, 'latin1'))?.[1];
}

const accepted = new Set<string>();

/** Throws if `library` is older than the oldest NIXL that the adapter has run on. */
export function checkNixlVersion(library: string): void {
  if (accepted.has(library)) return;
  const version = readNixlVersion(library);
  if (version !== undefined && version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) < 0) {
    throw new UsageError(
      `${library} is NIXL ${version}, and stuntrig needs ${OLDEST_VERSION} or later. Set ` +
        `STUNTRIG_NIXL to a newer one, or unset it and run \`npx stuntrig setup\` for ${VERSION}.`,
    );
  }
  accepted.add(library);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
