/** Runs to the first failure on known bugs. They are counts, so no machine changes them. */
import { check, type Scenario } from 'stuntrig';
import { abortAnAcquire, drainAndClear } from '../../examples/published-pools/scenarios.ts';
import { late, oppositeLocks, reorder, twostage, wronglock } from '../explore/programs.ts';
import { median } from './rounds.ts';

const SEEDS = 201;
const RUNS = 2000;

const BUGS: Record<string, Scenario> = {
  reorder_3: reorder(3),
  reorder_10: reorder(10),
  twostage: twostage(2),
  twostage_100: twostage(100),
  wronglock,
  deadlock01: oppositeLocks,
  'late(20)': late(20),
  'generic-pool 3.5.0': drainAndClear('3.5.0'),
  'tarn 3.0.1': abortAnAcquire('3.0.1'),
  'tarn 3.1.2': abortAnAcquire('3.1.2'),
};

export async function run(): Promise<void> {
  for (const [name, scenario] of Object.entries(BUGS)) {
    const runs: number[] = [];
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { failure } = await check(scenario, { seed, runs: RUNS, shrink: false });
      runs.push(failure?.run ?? Infinity);
    }
    console.log(`Runs to find ${name}: median ${median(runs)}, most ${Math.max(...runs)}`);
  }
}
