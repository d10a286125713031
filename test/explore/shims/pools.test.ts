import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { slowTier } from '../../support/tiers.ts';

const VITEST = join(PACKAGE_DIR, 'node_modules', 'vitest', 'vitest.mjs');

test.for(['vmThreads', 'vmForks', 'threads'])('a search works under %s', async (pool, { skip }) => {
  if (pool !== 'vmThreads') slowTier(skip);
  const args = [VITEST, 'run', `--pool=${pool}`, 'test/explore/shims/vitest-helpers.test.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: PACKAGE_DIR,
    env: { ...process.env, NO_COLOR: '1' },
  });
  expect(stdout).toMatch(/Tests +\d+ passed/);
});
