/** Ways to get agent.ts wrong. */
import type { Mutant, MutantsOptions } from 'stuntrig';
import {
  type Host,
  refusedAgainAtClose,
  refusedInFinalizer,
  shutdownAtAnyMoment,
} from './scenarios.ts';

export const WRONG_OWNER = {
  name: 'the handle is given the native agent as its owner',
  find: 'new Lease(native, this, ',
  replace: 'new Lease(native, this.#agent as never, ',
  kind: 'leak',
} satisfies Mutant<Host>;

const RELEASED_TWICE = {
  name: 'a queued handle is released by its owner too',
  find: 'this.#owner.defer(this.#native);',
  replace: 'this.#owner.defer(this.#native); this.#open.add(this);',
  kind: 'double-release',
} satisfies Mutant<Host>;

/** Five that a forced refusal shows, on the fake and on real NIXL. */
export const MUTANTS: MutantsOptions<Host> = {
  file: new URL('agent.ts', import.meta.url),
  load: (path) => import(path) as Promise<Host>,
  scenario: refusedInFinalizer,
  // Real agents take a while to start on a busy machine.
  timeoutMs: 30_000,
  mutants: [
    WRONG_OWNER,
    {
      name: 'the retry calls the wrong object',
      find: '  this.#release(native);',
      replace:
        '  (this.#agent as unknown as TransferApi).releaseXferReq(this.#agent, native.handle as XferReq);',
      kind: 'leak',
    },
    RELEASED_TWICE,
    {
      name: 'a made-up handle stays in the queue',
      find: '#deferred: Native[] = [];',
      replace: "#deferred: Native[] = [{ kind: 'req', handle: 0xdead as XferReq }];",
      kind: 'foreign-handle',
    },
    {
      name: 'one failed retry stops the rest',
      find: 'refusals.push(error);',
      replace: 'refusals.push(error); break;',
      kind: 'parent-before-child',
      scenario: refusedAgainAtClose,
    },
  ],
};

/** The explorer finds two of those with no fault placed for it, and two that need an ordering. */
export const EXPLORED_MUTANTS: MutantsOptions<Host> = {
  ...MUTANTS,
  scenario: shutdownAtAnyMoment,
  explore: { runs: 500 },
  mutants: [
    WRONG_OWNER,
    RELEASED_TWICE,
    {
      name: 'drain does not know of a transfer',
      find: 'this.#running.add(running);',
      replace: '',
      kind: 'release-in-flight',
    },
    {
      name: 'a finalizer releases what close has released',
      find: 'if (!this.#open.delete(this)) return;',
      replace: 'this.#open.delete(this);',
      kind: 'use-after-release',
    },
  ],
};
