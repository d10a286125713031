import { expect } from 'vitest';
import {
  GENERAL,
  INDIRECT,
  QUERY_RESOLVE,
  READ,
  READABLE,
  thrown,
  UNIFORM,
  VERTEX,
} from './bench.ts';
import { standard } from './fixture.ts';

standard('the queue', (test) => {
  test('writes, copies and clears happen in the order of their submits', async ({ b }) => {
    const [source, target] = [b.filled([1, 2, 3, 4]), b.buffer()];
    const copy = b.record((encoder) => encoder.copyBufferToBuffer(source, 0, target, 4, 12));
    const clear = b.record((encoder) => encoder.clearBuffer(target, 8, 4));
    b.queue.writeBuffer(source, 0, Uint32Array.of(7));
    b.queue.submit([copy, clear]);
    b.queue.writeBuffer(source, 8, Uint32Array.of(8));
    expect(await b.read(target)).toEqual([0, 7, 0, 3]);
  });

  test('a write counts in elements, and copies its data at once', async ({ b }) => {
    const [buffer, data] = [b.buffer(), Uint32Array.of(1, 2, 3, 4)];
    b.queue.writeBuffer(buffer, 0, data, 1, 2);
    b.queue.writeBuffer(buffer, 12, data.buffer, 12);
    data.fill(0);
    expect(await b.read(buffer)).toEqual([2, 3, 0, 4]);
  });

  test('a large copy at odd places is exact', async ({ b }) => {
    const values = Array.from({ length: 50_000 }, (_, index) => index + 1);
    const [source, target] = [b.filled(values), b.buffer(GENERAL, 400_000)];
    b.submit((encoder) => encoder.copyBufferToBuffer(source, 12, target, 70_004, 180_000));
    const expected = new Uint32Array(100_000);
    expected.set(values.slice(3, 45_003), 17_501);
    expect((await b.read(target)).join()).toBe(expected.join());
  });

  test('a copy may leave out its offsets and its size', async ({ b }) => {
    const [source, target] = [b.filled([5, 6]), b.buffer(READABLE, 8)];
    b.submit((encoder) => encoder.copyBufferToBuffer(source, target));
    expect(await b.take(target)).toEqual([5, 6]);
  });

  test('a write of part of a word, or beyond its data, throws', ({ b }) => {
    const write = (...args) => thrown(() => b.queue.writeBuffer(b.buffer(), 0, ...args));
    expect(write(new Uint8Array(3))).toBe('OperationError');
    expect(write(new Uint8Array(4), 0, 8)).toBe('OperationError');
    expect(thrown(() => b.queue.writeBuffer(undefined, 0, new Uint8Array(4)))).toBe('TypeError');
  });

  test('a buffer may be destroyed after the submit that uses it', ({ b }) =>
    b.accepts(async () => {
      const [source, target] = [b.filled([1, 2]), b.buffer(READABLE, 8)];
      b.submit((encoder) => encoder.copyBufferToBuffer(source, 0, target, 0, 8));
      source.destroy();
      expect(await b.take(target)).toEqual([1, 2]);
    }));

  const STATES = [
    ['destroyed', 'use-after-release', (buffer) => buffer.destroy()],
    ['mapped', 'use-while-mapped', (buffer) => buffer.mapAsync(READ)],
    ['pending', 'use-while-mapped', () => {}],
  ] as const;

  test.for(STATES)('a submit or a write refuses a %s buffer', async ([state, kind, put], { b }) => {
    for (const use of [
      (buffer) => b.submit((encoder) => encoder.clearBuffer(buffer)),
      (buffer) => b.queue.writeBuffer(buffer, 0, new Uint8Array(4)),
    ]) {
      const buffer = b.buffer(READABLE);
      await put(buffer);
      const mapping = state === 'pending' && buffer.mapAsync(READ);
      await b.refuses(() => use(buffer), kind);
      await mapping;
    }
  });

  test('encoding with a destroyed buffer is nothing, without a submit', ({ b }) =>
    b.accepts(() => {
      const buffer = b.buffer();
      buffer.destroy();
      b.record((encoder) => encoder.clearBuffer(buffer));
      b.record(b.dispatchOver(buffer));
    }));

  test('a submit that fails does none of its work, and spends its command buffers', async ({
    b,
  }) => {
    const [kept, gone] = [b.filled([1]), b.buffer()];
    const clears = [kept, gone].map((it) => b.record((encoder) => encoder.clearBuffer(it)));
    gone.destroy();
    await b.refuses(() => b.queue.submit(clears), 'use-after-release');
    await b.refuses(() => b.queue.submit([clears[0]]), 'use-after-release');
    expect(await b.read(kept)).toEqual([1]);
  });

  test('a command buffer is submitted only once', async ({ b }) => {
    const commands = b.record(() => {});
    await b.accepts(() => b.queue.submit([commands]));
    await b.refuses(() => b.queue.submit([commands]), 'use-after-release');
  });

  test("another device's objects are refused", async ({ b }) => {
    const other = await b.other();
    await b.refuses(
      () => b.queue.writeBuffer(other.buffer(), 0, new Uint8Array(4)),
      'foreign-handle',
    );
    await b.refuses(() => b.record((it) => it.clearBuffer(other.buffer())), 'foreign-handle');
    await b.refuses(() => b.queue.submit([other.record(() => {})]), 'foreign-handle');
    await b.refuses(() => b.dispatchOver(other.buffer()), 'foreign-handle');
    other.device.destroy();
    await b.refuses(() => b.record((it) => it.clearBuffer(other.buffer())), 'foreign-handle');
  });

  /** Each gives a resource, and what encodes a command that refers to it only in that way. */
  const ROUTES = {
    'a bind group'(b) {
      const buffer = b.buffer();
      return [buffer, b.dispatchOver(buffer)];
    },
    'a view'(b) {
      const texture = b.texture();
      return [texture, b.renderTo(texture.createView())];
    },
    'a view in a bind group in a bundle'(b) {
      const texture = b.texture();
      const layout = b.device.createBindGroupLayout({
        entries: [{ binding: 0, visibility: 2, texture: {} }],
      });
      const entries = [{ binding: 0, resource: texture.createView() }];
      const bundler = b.device.createRenderBundleEncoder({ colorFormats: ['rgba8unorm'] });
      bundler.setBindGroup(0, b.device.createBindGroup({ layout, entries }));
      const bundle = bundler.finish();
      return [texture, b.renderTo(b.texture().createView(), (it) => it.executeBundles([bundle]))];
    },
    'a vertex buffer'(b) {
      const buffer = b.buffer(VERTEX);
      return [buffer, b.renderTo(b.texture().createView(), (it) => it.setVertexBuffer(0, buffer))];
    },
    'an indirect draw'(b) {
      const buffer = b.buffer(INDIRECT);
      const pipeline = b.device.createRenderPipeline(b.triangle());
      const draw = (pass) => (pass.setPipeline(pipeline), pass.drawIndirect(buffer, 0));
      return [buffer, b.renderTo(b.texture().createView(), draw)];
    },
    'a copy of texels'(b) {
      const texture = b.texture();
      return [texture, (it) => it.copyTextureToBuffer({ texture }, { buffer: b.buffer() }, [1])];
    },
    'resolved queries'(b) {
      const set = b.device.createQuerySet({ type: 'occlusion', count: 2 });
      return [set, (it) => it.resolveQuerySet(set, 0, 2, b.buffer(QUERY_RESOLVE), 0)];
    },
  };

  test.for(Object.keys(ROUTES))(
    'a submit needs what it reaches through %s',
    async (name, { b }) => {
      const [resource, encode] = ROUTES[name](b);
      await b.accepts(() => b.submit(encode));
      const commands = b.record(encode);
      resource.destroy();
      await b.refuses(() => b.queue.submit([commands]), 'use-after-release');
    },
  );

  test('a destroyed texture cannot be written', async ({ b }) => {
    const texture = b.texture();
    const write = () => b.queue.writeTexture({ texture }, new Uint8Array(4), {}, [1]);
    await b.accepts(write);
    texture.destroy();
    await b.refuses(write, 'use-after-release');
  });
});

standard('encoders', (test) => {
  const MISTAKES = {
    'a missing usage': (it, b) => it.clearBuffer(b.buffer(UNIFORM)),
    'a range beyond the buffer': (it, b) => it.clearBuffer(b.buffer(), 8, 16),
    'an odd offset': (it, b) => it.copyBufferToBuffer(b.buffer(), 2, b.buffer(), 0, 4),
    'a copy within one buffer'(it, b) {
      const buffer = b.buffer();
      it.copyBufferToBuffer(buffer, 0, buffer, 8, 4);
    },
    'a pass left open': (it) => it.beginComputePass(),
    'a command beside a pass'(it, b) {
      const pass = it.beginComputePass();
      it.clearBuffer(b.buffer());
      pass.end();
    },
    'a dispatch with no pipeline'(it) {
      const pass = it.beginComputePass();
      pass.dispatchWorkgroups(1);
      pass.end();
    },
    'too many workgroups': (it, b) => b.dispatchOver(b.buffer(), 65_536)(it),
    'an open debug group': (it) => it.pushDebugGroup('group'),
  };

  test.for(Object.keys(MISTAKES))('%s shows only at finish', async (name, { b }) => {
    const encoder = b.device.createCommandEncoder();
    await b.accepts(() => MISTAKES[name](encoder, b));
    let commands;
    await b.refuses(() => (commands = encoder.finish()));
    await b.refuses(() => b.queue.submit([commands]));
  });

  test('an encoder and a pass end only once', async ({ b }) => {
    const encoder = b.device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.end();
    await b.refuses(() => pass.end());
    await b.accepts(() => encoder.finish());
    await b.refuses(() => encoder.finish());
    await b.refuses(() => encoder.clearBuffer(b.buffer()));
  });
});
