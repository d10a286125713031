/** Finds and loads the native addon, which holds the real side of every built-in backend. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { messageOf, UsageError } from '../support/errors.ts';
import { PACKAGE_DIR } from '../support/paths.ts';
import { findInstalled, INSTALL_FOLDER } from './installed.ts';

export const NATIVE_SOURCE_DIR: string = join(PACKAGE_DIR, 'native');
/** CMake's build folder, within the install folder, and two files within that. */
export const ADDON_FOLDER = 'addon';
export const ADDON_FILE: string = join('Release', 'stuntrig.node');
export const ADDON_STAMP = 'sources.sha256';

const REMEDY = 'Run `npx stuntrig build`, which needs CMake and a C++17 compiler.';

/** Identifies the sources, so that an addon from another version of the kit is never loaded. */
export function hashNativeSources(): string {
  const hash = createHash('sha256');
  const names = readdirSync(NATIVE_SOURCE_DIR, { recursive: true, encoding: 'utf8' });
  for (const name of names.toSorted()) {
    const path = join(NATIVE_SOURCE_DIR, name);
    if (statSync(path).isFile()) hash.update(`${name}\0`).update(readFileSync(path));
  }
  return hash.digest('hex');
}

/** The addon's path. Throws, with the remedy, if it is missing or out of date. */
export function locateAddon(starts?: readonly string[]): string {
  const folder = findInstalled(ADDON_FOLDER, starts);
  if (folder === undefined || !existsSync(join(folder, ADDON_FILE))) {
    throw new UsageError(
      `Hardware mode needs stuntrig's native addon, and no ${INSTALL_FOLDER} folder has it. ${REMEDY}`,
    );
  }
  const stamp = join(folder, ADDON_STAMP);
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== hashNativeSources()) {
    throw new UsageError(`The native addon in ${folder} was built from other sources. ${REMEDY}`);
  }
  return join(folder, ADDON_FILE);
}

/** The path of an executable or a library that is built beside the addon. */
export function locateBuilt(name: string): string {
  return join(dirname(locateAddon()), name);
}

let addon: Readonly<Record<string, unknown>> | undefined;

/** The addon's exports. Each backend knows the type of its own. */
export function loadAddon(): Readonly<Record<string, unknown>> {
  if (addon !== undefined) return addon;
  const path = locateAddon();
  try {
    return (addon = createRequire(import.meta.url)(path) as Record<string, unknown>);
  } catch (cause) {
    const remedy = 'It may have been built on another system. Run `npx stuntrig build --force`.';
    throw new UsageError(`The native addon does not load: ${messageOf(cause)}\n${remedy}`, {
      cause,
    });
  }
}
