/** What a search may and may not do to concurrent calls on one runtime. */
import { check, sessionBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { inputsOf, PLAN } from './talk.ts';

test.for(['exhaustive', 'dpor'] as const)(
  'under %s, turns are served in the order of their calls',
  async (strategy) => {
    const histories = new Set<string>();
    const { failure, exhausted } = await check(
      async (rig) => {
        const { api, mayFail } = await rig.use(sessionBackend);
        mayFail();
        const runtime = await api.start(PLAN);
        const ask = (input: string) => api.invoke(runtime, { input });
        await rig.concurrently({ a: () => Promise.all([ask('1'), ask('2')]), b: () => ask('x') });
        histories.add(inputsOf(await ask('.')).join(''));
        await api.stop(runtime);
      },
      { strategy, sameTick: false, runs: 10_000 },
    );
    expect([failure?.report, exhausted]).toEqual([undefined, true]);
    expect(histories).toEqual(new Set(['12x.', 'x12.']));
  },
);

test('a second stop does the work of a first that is refused meanwhile', async () => {
  const { failure } = await check(async (rig) => {
    const { api, fail, mayFail } = await rig.use(sessionBackend);
    mayFail();
    const runtime = await api.start(PLAN);
    fail('stop', { fault: 'refused' });
    await Promise.allSettled([api.stop(runtime), api.stop(runtime)]);
  });
  expect(failure?.report).toBeUndefined();
});
