import { test as base, expect } from 'vitest';
import { createRig, transferBackend, useClock } from 'stuntrig';
import type { TransferEngine } from '../../../harness/backends/transfer/engine.ts';
import { FakeTransferEngine } from '../../../harness/backends/transfer/fake.ts';
import { DescList } from '../../../harness/backends/transfer/lists.ts';
import { connect, describeDriver, listOf } from './driver-suite.ts';
import { Pair } from './pair.ts';

const test = base.extend<{ driver: TransferEngine }>({
  driver: async ({ task: _task }, use) => {
    const driver = new FakeTransferEngine();
    await use(driver);
    driver.close();
  },
});

describeDriver(test);

test('a pooled instance starts afresh, whatever the last rig left in it', () => {
  const run = () => {
    const driver = new FakeTransferEngine();
    const { a, b, local, remote } = connect(driver);
    const req = driver.createXferReq(a, 'write', listOf(local), listOf(remote), 'b', undefined);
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
  const bytes = (addr: number, step: number) =>
    DescList.of(
      Array.from({ length: count }, (_, at) => ({
        memType: 'DRAM',
        devId: 0,
        addr: addr + step * at,
        len: 1,
      })),
    );
  const req = driver.createXferReq(
    a,
    'write',
    bytes(local.addr, 1),
    bytes(remote.addr + count - 1, -1),
    'b',
  );
  driver.postXferReq(a, req);
  driver.land(req);
  expect(Buffer.compare(target, source.toReversed())).toBe(0);
});

test("telemetry's times follow the virtual clock", async () => {
  await using rig = createRig({ mode: 'fake' });
  const clock = useClock(rig);
  const { api } = await rig.use(transferBackend);
  const pair = new Pair(api);
  const agent = api.createAgent('watched', { telemetry: true });
  api.createBackend(agent, 'UCX');
  const local = api.registerMem(agent, [pair.a.bytes]);
  api.loadRemoteMD(agent, api.getLocalMD(pair.b.agent));
  const req = api.createXferReq(agent, 'write', local, [pair.b.desc], 'b');
  await clock.advance(2);
  api.postXferReq(agent, req);
  await clock.advance(5);
  api.getXferStatus(agent, req);
  expect(api.getXferTelemetry(agent, req)).toMatchObject({
    startTimeUs: 2000,
    xferDurationUs: 5000,
  });
  api.releaseXferReq(agent, req);
  api.destroyAgent(agent);
  pair.close();
});
