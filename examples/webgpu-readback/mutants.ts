/** Ways to get ring.ts and doubler.ts wrong. */
import type { MutantsOptions } from 'stuntrig';
import { Doubler } from './doubler.ts';
import { threeAtOnce } from './scenarios.ts';

type RingModule = typeof import('./ring.ts');
type DoublerModule = typeof import('./doubler.ts');

const explore = { runs: 1000 };

export const RING: MutantsOptions<RingModule> = {
  file: new URL('ring.ts', import.meta.url),
  load: (path) => import(path) as Promise<RingModule>,
  scenario: ({ StagingRing }, rig) => threeAtOnce(rig, new Doubler(1, StagingRing)),
  explore,
  mutants: [
    {
      name: 'a slot goes back still mapped',
      find: 'staging.unmap();',
      replace: '',
      kind: 'use-while-mapped',
    },
    {
      name: 'the result is a view of the mapped range',
      find: '.slice(0)',
      replace: '',
      kind: 'assertion',
    },
    {
      name: 'a buffer that failed is destroyed, and stays in the ring',
      find: 'staging = undefined;',
      replace: '',
      kind: 'assertion',
    },
    {
      name: 'a read that fails keeps its slot',
      edits: [
        { find: '} finally {\n      this.#release(staging);', replace: '} finally {' },
        { find: 'return result;', replace: 'this.#release(staging);\nreturn result;' },
      ],
      kind: 'deadlock',
    },
  ],
};

export const DOUBLER: MutantsOptions<DoublerModule> = {
  file: new URL('doubler.ts', import.meta.url),
  load: (path) => import(path) as Promise<DoublerModule>,
  scenario: (module, rig) => threeAtOnce(rig, new module.Doubler(1)),
  explore,
  mutants: [
    {
      name: 'the data is destroyed while its read waits for a slot',
      find: 'return [...(await reading)];',
      replace: 'return reading.then((result) => [...result]);',
      kind: 'use-after-release',
    },
    {
      name: 'the ring outlives its device',
      find: 'ring: new this.#Ring(device, this.#slots, SLOT_BYTES)',
      replace: 'ring: (this.ring ??= new this.#Ring(device, this.#slots, SLOT_BYTES))',
      kind: 'assertion',
    },
    {
      name: 'recovery waits for `lost`, and the retries do not',
      find: 'sign.\n        this.#forget(opening);',
      replace: 'sign.\nvoid context.device.lost.then(() => this.#forget(opening));',
      kind: 'assertion',
    },
    {
      name: "a late caller forgets the lost device's successor",
      find: 'if (this.#context === opening) ',
      replace: '',
      kind: 'assertion',
    },
    {
      name: 'a failed opening is kept',
      find: 'this.#forget(opening);\n        throw error;',
      replace: 'throw error;',
      kind: 'assertion',
    },
    {
      name: 'out of memory goes unnoticed',
      find: 'if (error) throw',
      replace: 'if (false) throw',
      kind: 'assertion',
    },
  ],
};
