/** What WebIDL makes of attributes and arguments. */
import { expect } from 'vitest';
import { thrown } from './bench.ts';
import { standard } from './fixture.ts';

standard('values', (test) => {
  test('limits and info are getters, so a spread copies none of them', async ({ b }) => {
    const adapter = await b.gpu.requestAdapter();
    expect(Object.keys(adapter.limits)).toEqual([]);
    expect(Object.keys(adapter.info)).not.toContain('vendor');
    const names = [];
    for (const name in adapter.limits) names.push(name);
    expect(names).toContain('maxBufferSize');
    const device = await adapter.requestDevice({
      requiredLimits: Object.assign({}, adapter.limits),
    });
    expect(device.limits.maxBufferSize).toBe(2 ** 28);
    device.destroy();
  });

  test('a library can mark the info, and no other adapter shows it', async ({ b }) => {
    const { info } = await b.gpu.requestAdapter();
    info.mark = 1;
    expect([info.mark, (await b.gpu.requestAdapter()).info.mark]).toEqual([1, undefined]);
  });

  test('features can only be read', ({ b }) => {
    const { features } = b.device;
    expect(thrown(() => features.add('shader-f16'))).toBe('TypeError');
    expect(features instanceof Set).toBe(false);
    expect(Object.prototype.toString.call(features)).toBe('[object GPUSupportedFeatures]');
    expect([...features]).toEqual([...features.keys()]);
    expect([features.size, features.has('core-features-and-limits')]).toEqual([1, true]);
  });

  test('a label becomes text', ({ b }) => {
    expect(b.device.createSampler({ label: 3 }).label).toBe('3');
  });

  test.for(['rgb8unorm', 'rgba32unorm', 'bc1-rgba-unorm', 'depth32float-stencil8'])(
    'the format %s is unknown, or needs a feature',
    async (format, { b }) => {
      await b.errorIn(() =>
        expect(thrown(() => b.texture({ format, usage: 4 }))).toBe('TypeError'),
      );
    },
  );

  test('a plain array is no data for a texture', ({ b }) => {
    const write = () => b.queue.writeTexture({ texture: b.texture() }, [1, 2, 3, 4], {}, [1, 1]);
    expect(thrown(write)).toBe('TypeError');
  });
});
