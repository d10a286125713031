/** NIXL under Python: its contract suite, and what the kit adds, on the side that the mode names. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { CLEAN_ENV, MODE_ENV, PYTEST, run } from '../pytest/support.ts';
import { needs } from '../support/prerequisites.ts';

const CONTRACT = join(import.meta.dirname, 'python');
const LIMIT = { timeout: 600_000 };

test('the contract holds behind the seam', LIMIT, async ({ skip }) => {
  needs(skip, 'python', 'nixlWheel');
  const { hasPassed, output } = await run([...PYTEST, '--stuntrig'], CONTRACT, MODE_ENV);
  expect(hasPassed, output).toBe(true);
});

// The lists and the checks of arguments are the kit's own on both sides.
test('the contract holds on the wheel with no kit', LIMIT, async ({ skip }) => {
  if (MODE_ENV.STUNTRIG_MODE !== 'hardware') skip('hardware only: it runs real NIXL');
  needs(skip, 'python', 'nixlWheel');
  const env = { ...CLEAN_ENV, UCX_TLS: 'tcp', UCX_NET_DEVICES: 'lo' };
  const { hasPassed, output } = await run(PYTEST, CONTRACT, env);
  expect(hasPassed, output).toBe(true);
});

test('findings, faults and controls', LIMIT, async ({ skip }) => {
  needs(skip, 'python', 'nixlWheel');
  const folder = join(PACKAGE_DIR, 'test', 'pytest', 'nixl');
  const { hasPassed, output } = await run(PYTEST, folder, MODE_ENV);
  expect(hasPassed, output).toBe(true);
});
