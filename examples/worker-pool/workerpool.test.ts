import { check, type Rig, threadsBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import type * as Workerpool from 'workerpool';

const double = (n: number): number => n * 2;

/** Users of a pool, and its shutdown. Nothing here says in which order, or what should happen. */
const useAndTerminate = (users: number) => async (rig: Rig) => {
  const threads = await rig.use(threadsBackend);
  threads.intercept();
  threads.mayFail();
  const workerpool = await rig.load<typeof Workerpool>('workerpool');
  const pool = workerpool.pool({ maxWorkers: 1 });
  const user = async () => await pool.exec(double, [1]);
  await rig.concurrently(
    { first: user, ...(users > 1 && { second: user }), shutdown: () => pool.terminate() },
    { mayReject: [/terminated/] },
  );
  await pool.terminate();
};

test('workerpool 10.0.3 never settles an exec that comes during terminate', async ({ rig }) => {
  rig.fakeOnly('a search');
  const { failure } = await check(useAndTerminate(2));
  console.log(failure?.report);
  expect(failure?.kinds).toEqual(['deadlock']);
  expect(failure?.report).toMatch(/shutdown +starts[^]*(first|second) +starts/);
});

test('with one user it is sound', ({ explore }) => explore(useAndTerminate(1), { runs: 100 }));
