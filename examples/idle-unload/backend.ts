import { defineBackend } from 'stuntrig';
import type { Binding } from './binding.ts';

/** With no `fake`, each operation is a stub. Add `real` to run the same tests on the library. */
export const llm = defineBackend<Binding>({
  name: 'llm',
  handles: { model: {}, ctx: { parent: 'model' } },
  ops: {
    loadModel: { opens: 'model', faults: { oom: { error: () => new OutOfMemory() } } },
    newContext: { opens: 'ctx', uses: 0, faults: { oom: { error: () => new OutOfMemory() } } },
    decode: { uses: 0, fake: () => [1, 2] },
    freeContext: { closes: 0, sync: true },
    freeModel: { closes: 0, sync: true },
  },
});

export class OutOfMemory extends Error {
  override readonly message = 'out of memory';
}
