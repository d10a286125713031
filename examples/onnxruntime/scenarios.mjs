import { defineBackend } from 'stuntrig';
import { from, requireHeavy } from '../../test/support/packages.ts';
import { MODEL } from './model.ts';

const binding = () => requireHeavy('onnxruntime-node/dist/binding.js').binding;
const metadata = () => ({ inputMetadata: [{ name: 'x' }], outputMetadata: [{ name: 'y' }] });

const onnx = defineBackend({
  name: 'onnx',
  shape: binding,
  real: binding,
  handles: { session: {} },
  ops: {
    listSupportedBackends: { sync: true, fake: () => [{ name: 'cpu' }] },
    InferenceSession: { opens: 'session', fake: metadata },
    loadModel: { opens: { kind: 'session', from: 'this' } },
    run: { uses: 'this', sync: true, fake: ({ x }) => ({ y: x }) },
    dispose: { closes: 'this', sync: true },
  },
});

/** One part of a program runs a model, and another unloads it. */
export const inferAndUnload = (waits) => async (rig) => {
  const { api } = await rig.use(onnx);
  const replace = { 'onnxruntime_binding.node': api };
  const { InferenceSession, Tensor } = await rig.load('onnxruntime-node', { from, replace });
  const session = await InferenceSession.create(MODEL);
  const running = session.run({ x: new Tensor('float32', [7]) });
  await rig.concurrently({
    infer: () => running,
    async unload() {
      if (waits) await running;
      await session.release();
    },
  });
  return (await running).y.data[0];
};
