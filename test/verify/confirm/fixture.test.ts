/** As a user does it: the command that a failed search prints, run again in hardware mode. */
import { expect } from 'vitest';
import { startRun } from '../../hardware/runs.ts';
import { test } from '../../hardware/support.ts';

async function vitest(env: Record<string, string>) {
  const run = startRun(['confirm.run.ts', '--reporter=verbose'], { NO_COLOR: '1', ...env });
  return { status: await run.status, output: run.output };
}

test('the explore fixture confirms a token', { timeout: 300_000 }, async ({ dir }) => {
  const found = await vitest({ STUNTRIG_MODE: 'fake' });
  const hardware = {
    STUNTRIG_MODE: 'hardware',
    STUNTRIG_REPLAY: /STUNTRIG_REPLAY=(\S+)/.exec(found.output)![1]!,
    STUNTRIG_DEVICES: '0',
    STUNTRIG_LOCK_DIR: dir,
  };
  expect(await vitest({ ...hardware, REAL_COUNT: '1' })).toEqual({
    status: 1,
    output: expect.stringContaining('Confirmed on hardware: leak'),
  });
  expect(await vitest({ ...hardware, REAL_COUNT: '2' })).toEqual({
    status: 0,
    output: expect.stringContaining('Not reproduced on hardware'),
  });
});
