/** Packages that are too heavy for `npm ci`. packages/package.json lists them. */
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';

export const HEAVY_DIR: string = resolve(
  process.env['STUNTRIG_TEST_PACKAGES'] ?? join(PACKAGE_DIR, '.stuntrig', 'packages'),
);

/** For `rig.load`. In a project that depends on the package, the default serves. */
export const from: string = join(HEAVY_DIR, 'index.js');
export const requireHeavy: NodeJS.Require = createRequire(from);

const readJson = (file: string | URL) => JSON.parse(readFileSync(file, 'utf8'));

/** How to install the package, if it is missing or is not the pinned version. */
export function remedyFor(name: string): string | undefined {
  const pinned = readJson(new URL('packages/package.json', import.meta.url)).dependencies[name];
  const manifest = join(HEAVY_DIR, 'node_modules', name, 'package.json');
  if (existsSync(manifest) && readJson(manifest).version === pinned) return undefined;
  return `${name} ${pinned} is not in ${HEAVY_DIR}. Run \`npm run setup:packages\`.`;
}

/** A prerequisite for `needs`. */
export const heavy = (name: string) => (): void => {
  const remedy = remedyFor(name);
  if (remedy) throw new Error(remedy);
};
