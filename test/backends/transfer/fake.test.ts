import { test as base, expect } from 'vitest';
import { createRig, transferBackend } from 'stuntrig';
import type { Driver } from '../../../harness/backends/transfer/driver.ts';
import { FakeDriver } from '../../../harness/backends/transfer/fake.ts';
import { connect, describeDriver } from './driver-suite.ts';
import { Pair, part } from './pair.ts';

const test = base.extend<{ driver: Driver }>({
  driver: async ({ task: _task }, use) => {
    const driver = new FakeDriver();
    await use(driver);
    driver.close();
  },
});

describeDriver(test);

test('a pooled instance starts afresh, whatever the last rig left in it', () => {
  const run = () => {
    const driver = new FakeDriver();
    const { a, b, local, remote } = connect(driver);
    const req = driver.createXferReq(a, 'write', [local], [remote], 'b', undefined);
    driver.postXferReq(a, req);
    const seen = [
      a,
      b,
      req,
      local,
      driver.getLocalMD(b),
      driver.inFlight(false),
      driver.notifSenders(),
    ];
    driver.holdAll();
    driver.genNotif(a, 'b', Uint8Array.of(1));
    driver.close();
    return seen;
  };
  const first = run();
  expect(first.slice(-2)).toEqual([[3], []]);
  expect(run()).toEqual(first);
});

test("rigs that are open at once share nothing, and a closed one's controls are inert", async () => {
  const [first, second] = [createRig({ mode: 'fake' }), createRig({ mode: 'fake' })];
  const [held, free] = [await first.use(transferBackend), await second.use(transferBackend)];
  held.holdTransfers();
  const pair = new Pair(free.api);
  pair.run(pair.request());
  pair.close();
  expect(pair.arrived).toBe(true);
  await Promise.all([first.close(), second.close()]);
  expect(() => held.holdTransfers()).toThrow(/after its rig had closed/);
});

test('a request of 200,000 descriptors outgrows the first memory, and lands whole', ({
  driver,
}) => {
  const count = 200_000;
  const { a, local, remote, source, target } = connect(driver, count);
  const bytes = (desc: typeof local) => Array.from({ length: count }, (_, at) => part(desc, at, 1));
  const req = driver.createXferReq(
    a,
    'write',
    bytes(local),
    bytes(remote).toReversed(),
    'b',
    undefined,
  );
  driver.postXferReq(a, req);
  driver.land(req);
  expect(Buffer.compare(target, source.toReversed())).toBe(0);
});
