/** Error scopes that are never popped. */
import { describe, expect } from 'vitest';
import { createRig, webgpuBackend } from 'stuntrig';
import { Bench, COPY_SRC } from './bench.ts';
import { test } from './fixture.ts';

/** The report, or undefined if the rig found nothing. */
async function reportOf(strict: boolean, work): Promise<string | undefined> {
  const rig = createRig({ strict });
  const webgpu = await rig.use(webgpuBackend);
  const b = await Bench.open(webgpu.api, () => {});
  await work(b, webgpu);
  b.device.destroy();
  return rig.close().then(
    () => undefined,
    (error) => error.message,
  );
}

const writeWrongly = (b) => b.queue.writeBuffer(b.buffer(COPY_SRC), 0, Uint32Array.of(1));

describe('a scope that is never popped', () => {
  test('does not hide a validation error', async () => {
    const report = await reportOf(false, async (b) => {
      b.device.pushErrorScope('validation');
      await b.errorIn(() => writeWrongly(b), 'out-of-memory');
    });
    expect(report).toMatch(/validation-error: writeBuffer: .*never popped[^]*pushed .*scopes\.ts/);
  });

  test('is a leak only under strict, if it has caught nothing', async () => {
    const work = async (b) => {
      b.device.pushErrorScope('validation');
      await b.refuses(() => writeWrongly(b));
    };
    expect(await reportOf(false, work)).toBe(undefined);
    expect(await reportOf(true, work)).toMatch(/leak: an error scope of device#1 was never popped/);
  });

  test('is no finding once the device is lost', async () => {
    const report = await reportOf(true, (b, webgpu) => {
      b.device.pushErrorScope('validation');
      webgpu.loseDevice(b.device);
    });
    expect(report).toBe(undefined);
  });
});
