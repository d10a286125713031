/** What the fake and Dawn must agree on. */
import { describe } from 'vitest';
import { createRig, webgpuBackend } from 'stuntrig';
import { expect } from 'stuntrig/vitest';
import {
  Bench,
  COPY_DST,
  COPY_SRC,
  DOUBLE,
  GENERAL,
  INDIRECT,
  READ,
  READABLE,
  thrown,
} from './webgpu/bench.ts';
import './webgpu/devices.ts';
import './webgpu/faults.ts';
import { test } from './webgpu/fixture.ts';
import './webgpu/mapping.ts';
import './webgpu/queue.ts';
import './webgpu/scopes.ts';
import './webgpu/values.ts';

function double({ binding, workgroups }) {
  const data = new Uint32Array(binding(0, 0));
  for (let index = 0; index < workgroups[0]; index++) data[index] *= 2;
}

describe('a function for a dispatch', () => {
  test('runs between the commands around it', async ({ b, webgpu }) => {
    webgpu.onDispatch(double);
    const [data, copy] = [b.filled([1, 2, 3]), b.buffer(GENERAL, 12)];
    b.submit((encoder) => {
      b.dispatchOver(data, 2)(encoder);
      encoder.copyBufferToBuffer(data, copy);
      b.dispatchOver(data, 3)(encoder);
    });
    expect([await b.read(copy), await b.read(data)].join(' ')).toBe('2,4,3 4,8,6');
  });

  test('follows dynamic offsets and indirect counts', async ({ b, webgpu }) => {
    webgpu.onDispatch(double);
    const buffer = b.filled(Array.from({ length: 68 }, () => 1));
    const counts = b.buffer(INDIRECT | COPY_DST);
    const layout = b.device.createBindGroupLayout({
      entries: [{ binding: 0, visibility: 4, buffer: { type: 'storage', hasDynamicOffset: true } }],
    });
    const entries = [{ binding: 0, resource: { buffer, size: 16 } }];
    const commands = b.record((encoder) => {
      const pass = encoder.beginComputePass();
      const pipelineLayout = b.device.createPipelineLayout({ bindGroupLayouts: [layout] });
      pass.setPipeline(b.device.createComputePipeline(b.doubler(pipelineLayout)));
      pass.setBindGroup(0, b.device.createBindGroup({ layout, entries }), [256]);
      pass.dispatchWorkgroupsIndirect(counts, 0);
      pass.end();
    });
    b.queue.writeBuffer(counts, 0, Uint32Array.of(2, 1, 1));
    b.queue.submit([commands]);
    expect((await b.read(buffer)).slice(63)).toEqual([1, 2, 2, 1, 1]);
  });

  test('is told which shader it stands for', ({ b, webgpu, rig }) => {
    rig.fakeOnly('Dawn runs the shader itself');
    const seen = [];
    webgpu.onDispatch((dispatch) => seen.push(dispatch));
    b.submit(b.dispatchOver(b.buffer(), 3));
    expect(seen).toMatchObject([{ code: DOUBLE, workgroups: [3, 1, 1] }]);
    expect(() => seen[0].binding(0, 1)).toThrow('No buffer is bound at group 0, binding 1.');
  });
});

describe('a canvas', () => {
  const configured = (webgpu, { device }) => {
    const context = webgpu.canvas(8, 4).getContext('webgpu');
    context.configure({ device, format: 'bgra8unorm' });
    return context;
  };

  test('has one texture for a frame, which it loses in a later turn', async ({
    b,
    webgpu,
    rig,
  }) => {
    const context = configured(webgpu, b);
    const frame = context.getCurrentTexture();
    expect(frame).toMatchObject({ width: 8, height: 4, format: 'bgra8unorm' });
    expect(context.getCurrentTexture()).toBe(frame);
    const draw = b.renderTo(frame.createView());
    await b.accepts(() => b.submit(draw));
    await rig.idle();
    await b.refuses(() => b.submit(draw), 'use-after-release');
    expect(context.getCurrentTexture()).not.toBe(frame);
  });

  test('follows its size and its configuration', ({ b, webgpu }) => {
    const context = configured(webgpu, b);
    context.getCurrentTexture();
    context.canvas.width = 2;
    expect(context.getCurrentTexture().width).toBe(2);
    expect(context.getConfiguration()).toMatchObject({ device: b.device, alphaMode: 'opaque' });
    context.unconfigure();
    expect(thrown(() => context.getCurrentTexture())).toBe('InvalidStateError');
    expect([context.canvas.getContext('2d'), webgpu.memoryInUse()]).toEqual([null, 0]);
  });
});

/** Resolves to the report of a rig in which `use` has run, or to nothing if it passes. */
async function reportOf(use, strict = false) {
  const rig = createRig({ strict });
  const webgpu = await rig.use(webgpuBackend);
  await use(await Bench.open(webgpu.api, () => {}), webgpu);
  return rig.close().then(
    () => undefined,
    (failure) => failure.message,
  );
}

describe('findings', () => {
  test('one names the buffer, and where it was made, destroyed and used', async () => {
    const report = await reportOf(({ device, queue }) => {
      const buffer = device.createBuffer({ label: 'weights', size: 4, usage: COPY_DST });
      buffer.destroy();
      queue.writeBuffer(buffer, 0, new Uint8Array(4));
    }, true);
    expect(report).toMatch(/use-after-release.*buffer#1 \("weights"\) has been destroyed/);
    expect(report).toMatch(/created .*webgpu.test.ts.*\n.*destroyed .*webgpu.test.ts.*\n.*called/);
  });

  test('under strict, one for a pending map says where that was asked for', async () => {
    const report = await reportOf((b) => {
      const buffer = b.buffer(READABLE);
      const mapping = buffer.mapAsync(READ);
      b.submit((encoder) => encoder.clearBuffer(buffer));
      return mapping;
    }, true);
    expect(report).toMatch(/use-while-mapped.*has a map pending[^]*mapped .*webgpu.test.ts/);
  });

  test('any other validation error is one if nobody hears of it', async () => {
    expect(await reportOf((b) => b.buffer(0))).toMatch(/validation-error.*createBuffer/);
    const logged = (b) => ((b.device.onuncapturederror = () => {}), b.buffer(0));
    expect(await reportOf(logged)).toBe(undefined);
    expect(await reportOf(logged, true)).toMatch(/validation-error/);
  });

  test('strict reports what is never destroyed, with its bytes', async () => {
    const forget = (b) => [b.buffer(COPY_SRC, 40), b.texture(), b.buffer().destroy()];
    expect(await reportOf(forget)).toBe(undefined);
    const report = await reportOf(forget, true);
    expect(report).toMatch(/buffer#1 was never destroyed, and holds 40 bytes/);
    expect(report).toMatch(/texture#1 was never destroyed, and holds 64 bytes/);
    expect(report).not.toMatch(/buffer#2 was/);
    expect(await reportOf((b) => [forget(b), b.device.destroy()], true)).toBe(undefined);
  });

  test('strict reports work for a lost device after recovery, but no tidying', async () => {
    const after = (use) => async (b, webgpu) => {
      const buffer = b.buffer();
      webgpu.loseDevice(b.device);
      b.queue.submit([]);
      await b.other();
      use(b, buffer);
    };
    const work = after((b) => b.queue.submit([]));
    expect(await reportOf(work)).toBe(undefined);
    expect(await reportOf(work, true)).toMatch(
      /stale-handle.*device#1, which is lost, after device#2/,
    );
    const tidy = after((b, buffer) => [buffer.unmap(), buffer.destroy(), b.device.destroy()]);
    expect(await reportOf(tidy, true)).toBe(undefined);
  });
});

test('intercept supplies the globals, and the rig takes them back', async () => {
  const names = () => Object.getOwnPropertyNames(globalThis).toSorted();
  const before = names();
  const report = await reportOf((b, webgpu) => {
    webgpu.intercept();
    expect(navigator.gpu).toBe(webgpu.api);
    expect(navigator.gpu).toBeInstanceOf(GPU);
    expect(b.device).toBeInstanceOf(EventTarget);
    expect(b.buffer(GPUBufferUsage.UNIFORM)).toBeInstanceOf(GPUBuffer);
    expect(() => new GPUBuffer()).toThrow('Illegal constructor');
  });
  expect([report, globalThis.navigator?.gpu, names()]).toEqual([undefined, undefined, before]);
});
