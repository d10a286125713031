import type { Mutant, Rig } from 'stuntrig';
import { llm, OutOfMemory } from './backend.ts';
import type * as host from './engine.ts';

export type Host = typeof host;

/** It names no ordering: two requests, and then the engine is put away. */
export async function twoRequests({ Engine }: Host, rig: Rig): Promise<void> {
  const engine = new Engine((await rig.use(llm)).api);
  await rig.concurrently(
    { a: () => engine.ask('one'), b: () => engine.ask('two') },
    { mayReject: [OutOfMemory] },
  );
  engine.unload();
}

export const EAGER_TIMER = {
  name: 'every finished request starts the idle timer',
  find: 'if (this.#running === 0) ',
  replace: '',
  kind: 'release-in-use',
} satisfies Mutant<Host>;

export const MUTANTS: Mutant<Host>[] = [
  EAGER_TIMER,
  {
    name: 'a new request leaves the idle timer running',
    find: 'clearTimeout(this.#idleTimer);\n    this.#running++;',
    replace: 'this.#running++;',
    kind: 'release-in-use',
  },
  {
    name: 'two requests each load a model',
    find: 'this.#loading ??= this.#load()',
    replace: 'this.#loaded ?? this.#load()',
    kind: 'leak',
  },
  {
    name: 'a failed load keeps the model',
    find: 'if (model) this.#binding.freeModel(model);',
    replace: '',
    kind: 'leak',
  },
];
