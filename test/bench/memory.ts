/** Whether a long search keeps anything of its runs. */
import { setTimeout as sleep } from 'node:timers/promises';
import { check, InjectedFault, type Scenario } from 'stuntrig';
import { collectNow } from '../../harness/support/garbage.ts';
import { printRow } from './rounds.ts';

const [EARLY, LATE] = [100_000, 1_000_000];

export async function run(): Promise<void> {
  const heapsMiB: number[] = [];
  let runs = 0;
  const scenario: Scenario = (rig) => {
    if (++runs === EARLY || runs === LATE) {
      collectNow();
      heapsMiB.push(process.memoryUsage().heapUsed / 2 ** 20);
    }
    const { api } = rig.resource('conn');
    const user = async () => {
      const conn = await api.create();
      await rig.word('users').add(1);
      await api.use(conn).finally(() => api.destroy(conn));
    };
    const actors = { a: user, b: user, c: user, sleeper: () => sleep(10) };
    return rig.concurrently(actors, { mayReject: [InjectedFault] });
  };
  const { failure } = await check(scenario, { runs: LATE });
  if (failure) throw new Error(failure.report);
  const [early, late] = heapsMiB as [number, number];
  const sizes = `${late.toFixed(1)} against ${early.toFixed(1)} MiB`;
  printRow('Heap after 1,000,000 runs, beside 100,000', late / early, 'flat', sizes);
}
