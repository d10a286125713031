import { expect } from 'vitest';
import { GENERAL, MAP_READ, outcome, READ, READABLE, STORAGE, thrown, UNIFORM } from './bench.ts';
import { standard } from './fixture.ts';

standard('adapters and devices', (test) => {
  test('an adapter makes one device, and a refusal does not use it up', async ({ b }) => {
    const adapter = await b.gpu.requestAdapter();
    const ask = (descriptor) => outcome(adapter.requestDevice(descriptor));
    expect(await ask({ requiredLimits: { maxBufferSize: 2 ** 50 } })).toBe('OperationError');
    expect(await ask({ requiredLimits: { maxNothing: 1 } })).toBe('OperationError');
    expect(await ask({ requiredFeatures: ['no-such-feature'] })).toBe('TypeError');
    expect([await ask(), await ask()]).toEqual(['resolved', 'OperationError']);
  });

  test('a device has the default limits, or better ones that it asks for', async ({ b }) => {
    expect(b.device.limits).toMatchObject({ maxBufferSize: 2 ** 28, maxBindGroups: 4 });
    const adapter = await b.gpu.requestAdapter();
    const { maxBufferSize } = adapter.limits;
    const device = await adapter.requestDevice({
      requiredLimits: { maxBufferSize, maxBindGroups: 1 },
    });
    expect(device.limits).toMatchObject({ maxBufferSize, maxBindGroups: 4 });
    expect([...device.features]).toEqual(['core-features-and-limits']);
    device.destroy();
  });

  test('the name of a feature is converted to a string', async ({ b }) => {
    const adapter = await b.gpu.requestAdapter();
    const device = await adapter.requestDevice({ requiredFeatures: [['depth-clip-control']] });
    expect(device.features.has('depth-clip-control')).toBe(true);
    device.destroy();
  });

  test('objects have their attributes', ({ b }) => {
    const buffer = b.device.createBuffer({ label: 'one', size: 8, usage: STORAGE });
    expect(buffer).toMatchObject({ label: 'one', size: 8, usage: STORAGE, mapState: 'unmapped' });
    buffer.label = 'two';
    expect([buffer.label, buffer.constructor.name]).toEqual(['two', 'GPUBuffer']);
    expect(b.texture({ size: { width: 8, height: 2 }, mipLevelCount: 2 })).toMatchObject({
      width: 8,
      height: 2,
      depthOrArrayLayers: 1,
      mipLevelCount: 2,
      dimension: '2d',
    });
    expect(thrown(() => b.device.createBuffer({ size: -1, usage: STORAGE }))).toBe('TypeError');
  });

  const INVALID = {
    'a buffer over maxBufferSize': (b) => b.buffer(GENERAL, 2 ** 28 + 4),
    'a buffer with no usage': (b) => b.buffer(0),
    'a storage buffer for mapping': (b) => b.buffer(MAP_READ | STORAGE),
    'a texture over its limit': (b) => b.texture({ size: [8193, 1] }),
    'an empty texture': (b) => b.texture({ size: [0, 1] }),
    'a texture with too many mips': (b) => b.texture({ mipLevelCount: 4 }),
    'an empty binding': (b) => b.dispatchOver(b.buffer(GENERAL, 0)),
    'a storage binding with part of a word': (b) => b.dispatchOver(b.buffer(GENERAL, 6)),
    'a binding over its limit': (b) => b.dispatchOver(b.buffer(GENERAL, 2 ** 27 + 4)),
    'a binding of the wrong usage'(b) {
      const layout = b.device.createBindGroupLayout({
        entries: [{ binding: 0, visibility: 4, buffer: { type: 'storage' } }],
      });
      const entries = [{ binding: 0, resource: { buffer: b.buffer(UNIFORM) } }];
      b.device.createBindGroup({ layout, entries });
    },
  };
  test.for(Object.keys(INVALID))('%s is invalid', (name, { b }) =>
    b.refuses(() => INVALID[name](b)),
  );

  test('an async pipeline rejects in place of raising an error', async ({ b }) => {
    const other = await b.other();
    b.finds('foreign-handle');
    await b.accepts(() =>
      expect(b.device.createComputePipelineAsync(other.doubler())).rejects.toMatchObject({
        name: 'GPUPipelineError',
        reason: 'validation',
      }),
    );
    expect(await outcome(b.device.createRenderPipelineAsync(b.triangle()))).toBe('resolved');
    expect((await b.doubler().compute.module.getCompilationInfo()).messages).toEqual([]);
  });

  test('a destroyed device is lost, and goes on quietly', async ({ b }) => {
    b.device.destroy();
    b.device.destroy();
    expect((await b.device.lost).reason).toBe('destroyed');
    await b.accepts(async () => {
      b.buffer(0);
      expect(b.buffer(GENERAL, 16, true).getMappedRange().byteLength).toBe(16);
      await b.device.createComputePipelineAsync(b.doubler());
      await b.queue.onSubmittedWorkDone();
      expect(await outcome(b.buffer(READABLE).mapAsync(READ))).toBe('AbortError');
    });
    expect(await b.device.popErrorScope()).toBe(null);
  });
});

standard('errors', (test) => {
  test('there is no scope to pop at first', async ({ b }) => {
    expect(await outcome(b.device.popErrorScope())).toBe('OperationError');
  });

  test('the innermost scope of its filter gets an error, and keeps the first', async ({ b }) => {
    for (const filter of ['validation', 'validation', 'out-of-memory'])
      b.device.pushErrorScope(filter);
    b.buffer(GENERAL, 2 ** 40);
    b.buffer(0);
    const errors = await Promise.all([1, 2, 3].map(() => b.device.popErrorScope()));
    expect(errors.map(Boolean)).toEqual([false, true, false]);
    expect(errors[1].message).toMatch(/maxBufferSize|max buffer size/);
  });

  test('a scope closes as it is popped, before its answer', async ({ b }) => {
    await b.refuses(async () => {
      b.device.pushErrorScope('validation');
      const inner = b.device.popErrorScope();
      b.buffer(0);
      expect(await inner).toBe(null);
    });
  });

  test('an error in no scope goes to the listeners', async ({ b }) => {
    const heard = [];
    const done = new Promise((resolve) => {
      b.device.onuncapturederror = ({ error }) => heard.push(error.constructor.name);
      b.device.addEventListener('uncapturederror', (event) => {
        event.preventDefault();
        if (heard.length === 2) resolve(event.type);
      });
    });
    b.buffer(0);
    b.texture({ usage: 0 });
    expect(await done).toBe('uncapturederror');
    expect(heard).toEqual(['GPUValidationError', 'GPUValidationError']);
  });
});
