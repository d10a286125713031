/** TensorFlow.js as npm ships it. The scenario names no fault and no ordering. */
import { check, confirm, InjectedFault, type Rig, webgpuBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { vi } from 'vitest';
import { from, heavy } from '../../test/support/packages.ts';
import { needs } from '../../test/support/prerequisites.ts';

const timeout = 240_000;

test.beforeEach(({ skip }) => needs(skip, heavy('@tensorflow/tfjs-backend-webgpu')));

/** Two callers negate a tensor each. Either may fail, but neither may get a wrong answer. */
async function negateTwice(rig: Rig): Promise<void> {
  const webgpu = await rig.use(webgpuBackend);
  webgpu.intercept();
  webgpu.onDispatch(({ binding }) => {
    new Float32Array(binding(0, 0)).set(new Float32Array(binding(0, 1)).map((value) => -value));
  });
  const { default: tf } = await rig.load('@tensorflow/tfjs-core', { from });
  await rig.load('@tensorflow/tfjs-backend-webgpu', { from });
  // It would do so small a job on the CPU.
  tf.env().set('WEBGPU_CPU_FORWARD', false);
  await rig.withoutFaults(() => tf.setBackend('webgpu'));

  const negate = (value: number) => async () => {
    const result = tf.tidy(() => tf.neg(tf.tensor1d([value])));
    const values = await result.data().finally(() => result.dispose());
    expect([...values]).toEqual([-value]);
  };
  await rig.concurrently({ one: negate(1), two: negate(2) }, { mayReject: [InjectedFault] });
  tf.removeBackend('webgpu');
}

test('it starts, works and shuts down', { timeout }, async ({ rig }) => {
  await negateTwice(rig);
});

test('it is safe in any order, with no faults', { timeout }, async ({ explore }) => {
  await explore(negateTwice, { faults: 0, runs: 20 });
});

test('a failed allocation gives a wrong answer, and no error', { timeout }, async ({ rig }) => {
  // A search needs the fake, in either mode.
  vi.stubEnv('STUNTRIG_MODE', 'fake');
  const { failure } = await check(negateTwice, { runs: 200 }).finally(vi.unstubAllEnvs);
  expect(failure).toMatchObject({ kinds: ['assertion'], faults: ['createBuffer:outOfMemory'] });
  if (rig.mode === 'hardware') {
    expect(await confirm(negateTwice, failure.token)).toMatchObject({ answer: 'confirmed' });
  }
});
