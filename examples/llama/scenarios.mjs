import { writeFileSync } from 'node:fs';
import { defineBackend, filesBackend } from 'stuntrig';
import { from, requireHeavy } from '../../test/support/packages.ts';
import { MODEL } from './model.ts';

const addon = () =>
  requireHeavy('./node_modules/@node-llama-cpp/linux-x64/bins/linux-x64/llama-addon.node');
const answers = (value, sync = true) => ({ sync, readOnly: true, fake: () => value });
const memory = {
  total: 2 ** 34,
  free: 2 ** 34,
  used: 0,
  wired: 0,
  unifiedSize: 0,
  maxSize: 0,
  cpuRam: 1,
  gpuVram: 0,
};
const init = (kind) => ({ opens: { kind, from: 'this' }, fake: () => true });

const llama = defineBackend({
  name: 'llama',
  shape: addon,
  handles: { model: {}, ctx: { parent: 'model' } },
  ops: {
    AddonModel: { opens: 'model' },
    AddonContext: { opens: 'ctx', uses: 0 },
    'model.init': init('model'),
    'ctx.init': init('ctx'),
    dispose: { closes: 'this', idempotent: true },
    getMemoryBreakdown: { uses: 'this', ...answers(memory) },
    'model.getTrainContextSize': answers(2048),
    getConsts: { sync: true, fake: () => addon().getConsts() },
    getGpuType: answers(false),
    getMathCores: answers(2),
    getGpuVramInfo: answers({ ...memory, total: 0 }),
    getSwapInfo: answers(memory),
    getProcessMemoryInfo: answers(memory),
    getSystemMemoryInfo: answers(memory, false),
    getIsArchSupported: answers(true),
  },
});

function ifAborted(error) {
  if (error.name !== 'AbortError') throw error;
}

/** A request asks for a context and may be cancelled. Later the program shuts down. */
export const serveAndStop = (passesSignal) => async (rig) => {
  const { api } = await rig.use(llama);
  const files = await rig.use(filesBackend);
  files.intercept({ steps: false });
  writeFileSync(files.scratch('model.gguf'), MODEL);
  const replace = {
    'llama-addon.node': api,
    'testBindingBinary.js': { testBindingBinary: () => true },
  };
  const { getLlama } = await rig.load('node-llama-cpp', { from, replace });
  const engine = await getLlama({ gpu: false, build: 'never' });
  const model = await engine.loadModel({ modelPath: files.scratch('model.gguf') });
  const request = new AbortController();
  const createSignal = passesSignal ? request.signal : undefined;
  await rig.concurrently({
    async serve() {
      const context = await model
        .createContext({ contextSize: 512, createSignal })
        .catch(ifAborted);
      await context?.dispose();
    },
    cancel: () => request.abort(),
  });
  await rig.collect();
  await model.dispose();
  await engine.dispose();
};
