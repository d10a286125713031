/** Runs this folder's pytest files from the project's one test command. */
import { expect, test } from 'vitest';
import { MODE_ENV, PYTEST, run } from '../../test/pytest/support.ts';
import { needs } from '../../test/support/prerequisites.ts';

test('both bugs are reported, and the rest passes', { timeout: 600_000 }, async ({ skip }) => {
  needs(skip, 'python', 'nixlWheel');
  const { output } = await run([...PYTEST, '--runxfail'], import.meta.dirname, MODE_ENV);
  expect(output).toMatch(/failed +nixl_cu12\/_api\.py:119 +__del__ +from test_refused_release\.py/);
  if (MODE_ENV.STUNTRIG_MODE === 'hardware') {
    expect(output).toContain('1 failed, 2 passed, 2 skipped');
  } else {
    expect(output).toMatch(/^unmapped-memory: 256 registered bytes/m);
    expect(output).toContain('2 failed, 3 passed');
  }
});
