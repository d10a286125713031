import { check } from 'stuntrig';
import { expect, test } from 'vitest';

const scenario = (rig) => rig.concurrently({ a() {}, b() {} });

// The explorer loads during the first call in a file, so no search may come before these.
test('searches that start while the explorer loads keep the options that each was given', async () => {
  const options = { strategy: 'random', runs: 0 };
  const searches = [3, 5].map((runs) => check(scenario, Object.assign(options, { runs })));
  expect((await Promise.all(searches)).map(({ runs }) => runs)).toEqual([3, 5]);
});
