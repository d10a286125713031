import { describe, expect } from 'vitest';
import { InjectedFault } from 'stuntrig';
import { GENERAL, outcome, READ, READABLE, thrown } from './bench.ts';
import { test } from './fixture.ts';

describe('faults', () => {
  test('there may be no adapter', async ({ webgpu }) => {
    webgpu.fail('requestAdapter');
    expect(await webgpu.api.requestAdapter()).toBe(null);
    expect(await webgpu.api.requestAdapter()).not.toBe(null);
  });

  test('a device may be refused, or come lost', async ({ webgpu }) => {
    const adapter = await webgpu.api.requestAdapter();
    webgpu.fail('requestDevice');
    expect(await outcome(adapter.requestDevice())).toBe('OperationError');
    webgpu.fail('requestDevice', { fault: 'lost' });
    expect((await (await adapter.requestDevice()).lost).reason).toBe('unknown');
  });

  test('out of memory goes to its scope, and leaves an invalid buffer', async ({ b, webgpu }) => {
    let buffer;
    webgpu.fail('createBuffer');
    await b.accepts(async () => {
      const error = await b.errorIn(() => (buffer = b.buffer(READABLE)), 'out-of-memory');
      expect(error).toBe('GPUOutOfMemoryError');
    });
    expect(buffer).toMatchObject({ size: 16, usage: READABLE });
    await b.refuses(() => b.queue.writeBuffer(buffer, 0, new Uint8Array(4)));
    await b.refuses(() =>
      expect(buffer.mapAsync(READ)).rejects.toMatchObject({
        name: 'OperationError',
        cause: expect.any(InjectedFault),
      }),
    );
  });

  test('out of memory in no scope goes to the listeners', async ({ b, webgpu }) => {
    const heard = new Promise((resolve) => (b.device.onuncapturederror = resolve));
    webgpu.fail('createTexture');
    const texture = b.texture();
    expect((await heard).error.constructor.name).toBe('GPUOutOfMemoryError');
    await b.refuses(() => texture.createView());
  });

  test('out of memory throws for a buffer that is mapped at creation', ({ b, webgpu }) => {
    webgpu.fail('createBuffer', { where: ({ mappedAtCreation }) => mappedAtCreation });
    b.buffer();
    expect(thrown(() => b.buffer(GENERAL, 16, true))).toBe('RangeError');
  });

  test('memory is finite, and destroying gives it back', async ({ b, webgpu }) => {
    webgpu.setMemory(100);
    const [buffer] = [b.buffer(GENERAL, 32), b.texture()];
    expect(webgpu.memoryInUse()).toBe(96);
    expect(await b.errorIn(b.buffer, 'out-of-memory')).toBe('GPUOutOfMemoryError');
    buffer.destroy();
    expect(await b.errorIn(b.buffer, 'out-of-memory')).toBe(null);
    b.device.destroy();
    expect(webgpu.memoryInUse()).toBe(0);
  });

  test('a pipeline may fail', async ({ b, webgpu }) => {
    let pipeline;
    webgpu.fail('createComputePipeline');
    const create = () => (pipeline = b.device.createComputePipeline(b.doubler()));
    expect(await b.errorIn(create, 'internal')).toBe('GPUInternalError');
    await b.refuses(() => pipeline.getBindGroupLayout(0));
    webgpu.fail('createRenderPipelineAsync');
    await expect(b.device.createRenderPipelineAsync(b.triangle())).rejects.toMatchObject({
      name: 'GPUPipelineError',
      reason: 'internal',
    });
  });

  test('a loss aborts pending maps, and leaves what is mapped', async ({ b, webgpu }) => {
    const mapped = b.buffer(READABLE, 4);
    b.queue.writeBuffer(mapped, 0, Uint32Array.of(7));
    await mapped.mapAsync(READ);
    const mapping = outcome(b.buffer(READABLE).mapAsync(READ));
    webgpu.loseDevice(b.device);
    expect([(await b.device.lost).reason, await mapping]).toEqual(['unknown', 'AbortError']);
    await b.accepts(() => b.buffer(0));
    expect([...new Uint32Array(mapped.getMappedRange())]).toEqual([7]);
    mapped.unmap();
    expect(await outcome(mapped.mapAsync(READ))).toBe('AbortError');
    expect(webgpu.liveDevices()).toEqual([]);
    const next = await b.other();
    expect(await next.read(next.filled([1]))).toEqual([1]);
  });

  test('a loss may come at any call', async ({ b, webgpu }) => {
    webgpu.fail('submit');
    await expect(b.read(b.filled([1]))).rejects.toMatchObject({
      name: 'AbortError',
      cause: { op: 'submit', fault: 'lost' },
    });
    expect((await b.device.lost).reason).toBe('unknown');
  });

  test.for(['lost', 'mapAsync'])(
    'holding %s makes it settle last',
    async (op, { b, webgpu, rig }) => {
      const order = [];
      const hold = webgpu.hold(op);
      const both = Promise.all([
        b.device.lost.then(() => order.push('lost')),
        b
          .buffer(READABLE)
          .mapAsync(READ)
          .catch(() => order.push('mapAsync')),
      ]);
      webgpu.loseDevice(b.device);
      await rig.idle();
      expect(order).toHaveLength(1);
      hold.resume();
      await both;
      expect(order[1]).toBe(op);
    },
  );

  test.for(['before', 'after'])(
    'a map held %s its end is pending',
    async (when, { b, webgpu, rig }) => {
      const hold = webgpu.hold('mapAsync', { when });
      const buffer = b.buffer(READABLE);
      const mapping = outcome(buffer.mapAsync(READ));
      let isDone = false;
      const done = b.queue.onSubmittedWorkDone().then(() => (isDone = true));
      await rig.idle();
      expect([buffer.mapState, isDone]).toEqual(['pending', false]);
      buffer.destroy();
      expect(await mapping).toBe('AbortError');
      await done;
      hold.resume();
    },
  );
});
