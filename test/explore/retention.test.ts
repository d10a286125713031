/** A soak makes millions of runs, so nothing may hold on to one that is over. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as turn } from 'node:timers/promises';
import { check, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { collectNow, RealWeakRef } from '../../harness/support/garbage.ts';
import { MACHINES } from './machines.ts';

const SEARCHES = 12;
const storage = new AsyncLocalStorage<Rig>();

test.for(Object.entries(MACHINES))('past runs on %s are collected', async ([, machine]) => {
  const rigs: WeakRef<Rig>[] = [];
  const scenario = async (rig: Rig) => {
    rigs.push(new RealWeakRef(rig));
    // A machine leaves open what it has opened.
    (rig as any).state.ledger.record = () => {};
    await storage.run(rig, machine, rig);
  };
  for (let search = 0; search < SEARCHES; search++) await check(scenario, { runs: 1, faults: 0 });
  await turn();
  collectNow();
  // V8's inline caches may keep a few.
  expect(rigs.filter((it) => it.deref()).length).toBeLessThan(SEARCHES / 2);
});
