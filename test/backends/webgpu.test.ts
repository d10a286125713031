/** What a search does with WebGPU, and what the kit refuses. */
import { describe } from 'vitest';
import { check, confirm, createRig, defineBackend, InjectedFault, webgpuBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { locateDawn } from '../../harness/backends/webgpu/real/library.ts';
import { Bench, GENERAL, outcome, READ, READABLE } from '../contract/webgpu/bench.ts';
import { needs } from '../support/prerequisites.ts';

const EVERY = { strategy: 'exhaustive', sameTick: false, runs: Infinity } as const;

async function open(rig) {
  const webgpu = await rig.use(webgpuBackend);
  return { webgpu, b: await rig.withoutFaults(() => Bench.open(webgpu.api, () => {})) };
}

/** All the orders in which the promises settle. */
async function ordersOf(start, options = {}) {
  const orders = new Set<string>();
  const { exhausted, failure } = await check(
    async (rig) => {
      const { b, webgpu } = await open(rig);
      webgpu.mayFail();
      const order = [];
      const started = Object.entries(start(b, webgpu));
      await Promise.all(started.map(([name, it]) => outcome(it).then(() => order.push(name))));
      orders.add(order.join(' '));
    },
    { ...EVERY, ...options },
  );
  expect([exhausted, failure]).toEqual([true, undefined]);
  return [...orders].toSorted();
}

describe('a search', () => {
  test.for(['exhaustive', 'dpor'])("keeps the standard's one order, with %s", async (strategy) => {
    const start = (b) => ({
      early: b.buffer(READABLE).mapAsync(READ),
      done: b.queue.onSubmittedWorkDone(),
      late: b.buffer(READABLE).mapAsync(READ),
    });
    expect(await ordersOf(start, { strategy })).toEqual([
      'early done late',
      'early late done',
      'late early done',
    ]);
  });

  test('settles `lost` before and after the map that the loss rejects', async () => {
    const orders = await ordersOf((b, webgpu) => {
      const map = b.buffer(READABLE).mapAsync(READ);
      webgpu.loseDevice(b.device);
      return { map, lost: b.device.lost };
    });
    expect(orders).toEqual(['lost map', 'map lost']);
  });

  test('loses a device that nobody is calling', async () => {
    const { failure } = await check(async (rig) => {
      const { b } = await open(rig);
      let isLost = false;
      void b.device.lost.then(() => (isLost = true));
      await rig.step();
      expect(isLost).toBe(false);
    });
    expect(failure.faults).toEqual(['device:emits loss']);
  });

  test('lets InjectedFault cover whatever a fault makes a promise reject with', async () => {
    const seen = new Set<string>();
    const { failure } = await check(
      async (rig) => {
        const { b } = await open(rig);
        const read = () =>
          b.read(b.filled([1])).catch((error) => {
            seen.add(error.name);
            throw error;
          });
        await rig.concurrently({ read }, { mayReject: [InjectedFault] });
      },
      { runs: 200 },
    );
    expect([failure, [...seen].toSorted()]).toEqual([undefined, ['AbortError', 'OperationError']]);
  });

  test('lists a bug once, wherever the loss that it needs has struck', async () => {
    const { failures } = await check(
      async (rig) => {
        const { b } = await open(rig);
        expect(await outcome(b.read(b.filled([1])))).toMatch(/resolved/);
      },
      { keepGoing: true, runs: 200 },
    );
    const losses = failures.filter(({ faults }) => /lost|loss/.test(faults.join()));
    expect(losses).toHaveLength(1);
    expect(failures.map(({ faults }) => faults)).toContainEqual(['createBuffer:outOfMemory']);
  });

  const BUGS = {
    async 'a map that nobody handles'(b) {
      void b.buffer(READABLE).mapAsync(READ);
      await b.queue.onSubmittedWorkDone();
    },
    async 'a result that out of memory has spoilt'(b) {
      const values = await b.read(b.filled([1])).catch(() => [1]);
      expect(values).toEqual([1]);
    },
    async 'a destroy before the submit'(b, rig) {
      const buffer = b.buffer(GENERAL);
      const commands = b.record((encoder) => encoder.clearBuffer(buffer));
      await rig.concurrently({
        submit: () => b.queue.onSubmittedWorkDone().then(() => b.queue.submit([commands])),
        dispose: () => b.queue.onSubmittedWorkDone().then(() => buffer.destroy()),
      });
    },
    async 'a loss after the map'(b) {
      let isLost = false;
      void b.device.lost.then(() => (isLost = true));
      const result = await outcome(b.buffer(READABLE).mapAsync(READ));
      await b.queue.onSubmittedWorkDone();
      expect(result === 'resolved' && isLost).toBe(false);
    },
  };

  test.for(Object.keys(BUGS))('finds %s, and Dawn confirms it', async (name, { skip }) => {
    const scenario = async (rig) => BUGS[name]((await open(rig)).b, rig);
    const { failure } = await check(scenario);
    expect(failure).toBeDefined();
    needs(skip, locateDawn);
    expect(await confirm(scenario, failure.token)).toMatchObject({ answer: 'confirmed' });
  });
});

test('a plain test has the line of a map that is at fault', async () => {
  const rig = createRig({ strict: false });
  const buffer = (await open(rig)).b.buffer(READABLE);
  buffer.destroy();
  await outcome(buffer.mapAsync(READ));
  await expect(rig.close()).rejects.toThrow(
    /destroyed .*webgpu\.test\.ts.*\n +called .*webgpu\.test\.ts/,
  );
});

describe('the controls', () => {
  test('setAdapter changes what later adapters offer', async ({ webgpu }) => {
    webgpu.setAdapter({ features: ['shader-f16'], limits: { maxBufferSize: 2 ** 31 } });
    const adapter = await webgpu.api.requestAdapter();
    const asked = { requiredFeatures: ['shader-f16'], requiredLimits: { maxBufferSize: 2 ** 31 } };
    const device = await adapter.requestDevice(asked);
    device.createBuffer({ size: 2 ** 31, usage: GENERAL });
    expect(webgpu.memoryInUse()).toBe(2 ** 31);
  });

  test('bad arguments are named', ({ webgpu }) => {
    expect(() => webgpu.setAdapter({ limits: { maxBufferSise: 1 } })).toThrow(/maxBufferSise/);
    expect(() => webgpu.loseDevice({})).toThrow(/needs a GPUDevice/);
    expect(() => webgpu.setMemory(-1)).toThrow(/setMemory/);
    expect(() => webgpu.canvas('wide')).toThrow(/width/);
  });

  test("another rig's objects and a second intercept are refused", async ({ webgpu }) => {
    await using rig = createRig();
    const other = await open(rig);
    const b = await Bench.open(webgpu.api, () => {});
    expect(() => b.queue.submit([other.b.record(() => {})])).toThrow(/belongs to another rig/);
    webgpu.intercept();
    expect(other.webgpu.intercept).toThrow(/cannot be concurrent/);
  });
});

test('a routed backend needs a fake', () => {
  expect(() => defineBackend({ name: 'bare', routed: true, ops: {} })).toThrow(/needs a `fake`/);
});

test('`sameAs` must name a fault', () => {
  const ops = { read: { faults: { gone: { sameAs: 'write:gone' } } } };
  expect(() => defineBackend({ name: 'bare', ops })).toThrow(/sameAs is "write:gone"/);
});
