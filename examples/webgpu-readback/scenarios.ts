/** What the mutants are run against. It aims at no bug. */
import assert from 'node:assert/strict';
import { InjectedFault, type Rig, webgpuBackend, type WebGpuStandIn } from 'stuntrig';
import type { Doubler } from './doubler.ts';

/** The fake runs no shader, so this says what the shader does. Dawn ignores it. */
export function standIn(webgpu: WebGpuStandIn): void {
  webgpu.intercept();
  webgpu.onDispatch(({ binding }) => {
    const data = new Uint32Array(binding(0, 0));
    data.set(data.map((value) => 2 * value));
  });
}

/** Three callers at once. Any may fail for want of a GPU or of memory, but none for a loss. */
export async function threeAtOnce(rig: Rig, doubler: Doubler): Promise<void> {
  const webgpu = await rig.use(webgpuBackend);
  standIn(webgpu);
  const caller = (value: number) => async (): Promise<void> => {
    const result = await doubler.double([value]).catch((error: Error) => {
      assert.notEqual(error.name, 'AbortError', 'a lost device must be replaced');
      throw error;
    });
    assert.deepEqual(result, [2 * value]);
  };
  await rig.concurrently(
    { first: caller(1), second: caller(2), third: caller(3) },
    { mayReject: [InjectedFault, /no WebGPU adapter|out of memory/] },
  );
  await rig.withoutFaults(caller(4));
  assert.ok(webgpu.memoryInUse() <= 1024, 'only the ring may keep memory between calls');
  await doubler.close();
  assert.deepEqual(webgpu.liveDevices(), []);
}
