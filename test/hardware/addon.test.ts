import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  ADDON_FILE,
  ADDON_FOLDER,
  ADDON_STAMP,
  hashNativeSources,
  locateAddon,
} from '../../harness/hardware/addon.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

test('an addon is found only if it was built from these sources', () => {
  const project = scratchDir();
  const locate = () => locateAddon([join(project, 'test')]);
  expect(locate).toThrow(/needs stuntrig's native addon.*npx stuntrig build/);

  const folder = join(project, '.stuntrig', ADDON_FOLDER);
  writeFiles(folder, { [ADDON_FILE]: '' });
  expect(locate).toThrow(/built from other sources.*npx stuntrig build/);
  writeFileSync(join(folder, ADDON_STAMP), 'an older hash');
  expect(locate).toThrow(/built from other sources/);

  writeFileSync(join(folder, ADDON_STAMP), hashNativeSources());
  expect(locate()).toBe(join(folder, ADDON_FILE));
});
