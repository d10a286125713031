import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { passes, withRival } from './support.ts';

test('an aborted sleep leaves no timer behind', () =>
  passes(
    (rig) =>
      withRival(rig, async () => {
        const controller = new AbortController();
        const sleeping = sleep(60_000, 1, { signal: controller.signal });
        controller.abort();
        await expect(sleeping).rejects.toMatchObject({ name: 'AbortError' });
      }),
    { leftoverTimers: 'fail', timers: 'last' },
  ));

test('hrtime gives the time since an earlier reading', () =>
  passes((rig) =>
    withRival(rig, async () => {
      await sleep(1700);
      const earlier = process.hrtime();
      await sleep(1500);
      expect(process.hrtime(earlier)).toEqual([1, 500e6]);
    }),
  ));
