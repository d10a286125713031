import { expect } from 'vitest';
import {
  COPY_DST,
  COPY_SRC,
  GENERAL,
  MAP_WRITE,
  outcome,
  READ,
  READABLE,
  thrown,
  WRITE,
} from './bench.ts';
import { standard } from './fixture.ts';

standard('mapping', (test) => {
  test('a map is pending at once, and mapped only in a later turn', async ({ b }) => {
    const buffer = b.buffer(READABLE);
    const mapping = buffer.mapAsync(READ);
    await Promise.resolve();
    expect(buffer.mapState).toBe('pending');
    await mapping;
    expect(buffer.mapState).toBe('mapped');
    buffer.unmap();
    expect(buffer.mapState).toBe('unmapped');
  });

  test('destroying twice, and unmapping what is unmapped or destroyed, do nothing', ({ b }) =>
    b.accepts(() => {
      const [buffer, texture] = [b.buffer(), b.texture()];
      for (const step of ['unmap', 'destroy', 'destroy', 'unmap']) buffer[step]();
      texture.destroy();
      texture.destroy();
    }));

  test.for(['destroy', 'unmap'])('%s under a pending map aborts it', (method, { b }) =>
    b.accepts(async () => {
      const buffer = b.buffer(READABLE);
      const mapping = outcome(buffer.mapAsync(READ));
      buffer[method]();
      expect(buffer.mapState).toBe('unmapped');
      expect(await mapping).toBe('AbortError');
    }),
  );

  test('a map that was aborted leaves the next one alone', async ({ b }) => {
    const buffer = b.buffer(READABLE);
    const first = outcome(buffer.mapAsync(READ));
    buffer.unmap();
    expect([await outcome(buffer.mapAsync(READ)), await first]).toEqual(['resolved', 'AbortError']);
    expect(buffer.mapState).toBe('mapped');
  });

  test('destroying the device under a pending map aborts it', async ({ b }) => {
    const mapping = outcome(b.buffer(READABLE).mapAsync(READ));
    b.device.destroy();
    expect(await mapping).toBe('AbortError');
  });

  test('a destroyed buffer cannot be mapped', async ({ b }) => {
    const buffer = b.buffer(READABLE);
    buffer.destroy();
    await b.refuses(
      async () => expect(await outcome(buffer.mapAsync(READ))).toBe('OperationError'),
      'use-after-release',
    );
  });

  test('a second map fails while one is pending, and the first goes on', ({ b }) =>
    b.accepts(async () => {
      const buffer = b.buffer(READABLE);
      const maps = [buffer.mapAsync(READ), buffer.mapAsync(READ)];
      expect(await Promise.all(maps.map(outcome))).toEqual(['resolved', 'OperationError']);
    }));

  test('a map of a mapped buffer fails, and leaves it mapped', async ({ b }) => {
    const buffer = b.buffer(READABLE);
    await buffer.mapAsync(READ);
    await b.refuses(
      async () => expect(await outcome(buffer.mapAsync(READ))).toBe('OperationError'),
      'use-while-mapped',
    );
    expect(buffer.mapState).toBe('mapped');
  });

  test('a map of a mapped buffer is aborted like any other', async ({ b }) => {
    const buffer = b.buffer(READABLE, 16, true);
    await b.refuses(async () => {
      const mapping = outcome(buffer.mapAsync(READ));
      expect([buffer.mapState, buffer.getMappedRange().byteLength]).toEqual(['mapped', 16]);
      buffer.unmap();
      expect(await mapping).toBe('AbortError');
    }, 'use-while-mapped');
  });

  test.for<[string, number[]]>([
    ['the other mode', [WRITE]],
    ['both modes', [READ | WRITE]],
    ['an odd offset', [READ, 4]],
    ['too much', [READ, 8, 16]],
  ])('a map with %s fails', async ([, args], { b }) => {
    const buffer = b.buffer(READABLE);
    await b.refuses(async () =>
      expect(await outcome(buffer.mapAsync(...args))).toBe('OperationError'),
    );
    expect(buffer.mapState).toBe('unmapped');
  });

  test('there is no range while a buffer is unmapped or pending', async ({ b }) => {
    const buffer = b.buffer(READABLE);
    expect(thrown(() => buffer.getMappedRange())).toBe('OperationError');
    const mapping = buffer.mapAsync(READ);
    expect(thrown(() => buffer.getMappedRange())).toBe('OperationError');
    await mapping;
  });

  test('ranges are aligned, within the map, and apart', async ({ b }) => {
    const buffer = b.buffer(READABLE, 64);
    await buffer.mapAsync(READ, 8, 32);
    expect(buffer.getMappedRange(8, 16).byteLength).toBe(16);
    for (const range of [[28, 4], [24, 2], [0, 8], [24], [16, 16]])
      expect(thrown(() => buffer.getMappedRange(...range))).toBe('OperationError');
    expect(buffer.getMappedRange(24, 16).byteLength).toBe(16);
  });

  test.for(['unmap', 'destroy', 'device.destroy'])('%s detaches a range', (how, { b }) => {
    const buffer = b.buffer(GENERAL, 16, true);
    const range = buffer.getMappedRange();
    if (how === 'device.destroy') b.device.destroy();
    else buffer[how]();
    expect([range.byteLength, buffer.mapState]).toEqual([0, 'unmapped']);
  });

  test('what is written at creation or through a map arrives', async ({ b }) => {
    const buffer = b.buffer(MAP_WRITE | COPY_SRC, 16, true);
    new Uint32Array(buffer.getMappedRange()).set([1, 2, 3, 4]);
    buffer.unmap();
    await buffer.mapAsync(WRITE, 8);
    new Uint32Array(buffer.getMappedRange(8))[1] = 9;
    buffer.unmap();
    expect(await b.read(buffer)).toEqual([1, 2, 3, 9]);
  });

  test('a mapping at creation needs whole words, and memory', ({ b }) => {
    expect(thrown(() => b.buffer(COPY_DST, 6, true))).toBe('RangeError');
    expect(thrown(() => b.buffer(COPY_DST, 2 ** 40, true))).toBe('RangeError');
  });

  test('an invalid buffer can still be mapped at its creation', ({ b }) =>
    b.refuses(() => expect(b.buffer(0, 16, true).getMappedRange().byteLength).toBe(16)));

  test('maps and earlier waits settle before onSubmittedWorkDone', async ({ b }) => {
    const order = [];
    await Promise.all([
      b
        .buffer(READABLE)
        .mapAsync(READ)
        .then(() => order.push('map')),
      b.queue.onSubmittedWorkDone().then(() => order.push('first')),
      b.queue.onSubmittedWorkDone().then(() => order.push('second')),
    ]);
    expect(order).toEqual(['map', 'first', 'second']);
  });
});
