/** Where `stuntrig build` and `stuntrig setup` put what hardware mode needs. */
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { PACKAGE_DIR } from '../support/paths.ts';

/** The folder's name. It sits in the user's project, so that `npm ci` does not wipe it. */
export const INSTALL_FOLDER = '.stuntrig';

/** The first of `from` and its ancestors that contains `entry`. */
export function nearestWith(entry: string, from: string): string | undefined {
  for (let dir = resolve(from); ; dir = dirname(dir)) {
    if (existsSync(join(dir, entry))) return dir;
    if (dir === dirname(dir)) return undefined;
  }
}

/** Looks for an installed file from the working directory upwards, then from the kit upwards. */
export function findInstalled(
  path: string,
  starts: readonly string[] = [process.cwd(), PACKAGE_DIR],
): string | undefined {
  const entry = join(INSTALL_FOLDER, path);
  for (const start of starts) {
    const dir = nearestWith(entry, start);
    if (dir !== undefined) return join(dir, entry);
  }
  return undefined;
}
