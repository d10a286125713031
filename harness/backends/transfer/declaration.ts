/** The transfer backend as the seam sees it: handles, operations, faults and misuse. */
import { type Backend, defineBackend } from '../../core/backend.ts';
import type { StandIn } from '../../core/stand-in.ts';
import type { TransferApi, TransferControls } from './api.ts';
import { TransferError } from './error.ts';
import { openFake } from './fake.ts';
import { failing, POST_FAULTS, refusal, RELEASE_FAULTS } from './faults.ts';
import { openReal } from './real.ts';
import { Rules } from './rules.ts';

type Named<Names extends string> = Record<Names, unknown>;
/** These have only the seam's own `failed`, which no search injects unless it is named. */
type Undeclared = Partial<Named<'failed'>>;

/** The names of each operation's faults. */
export interface TransferFaults {
  createAgent: Named<'failed'>;
  destroyAgent: Undeclared;
  createBackend: Named<'failed'>;
  registerMem: Named<'failed'>;
  deregisterMem: Named<'refused'>;
  getLocalMD: Undeclared;
  loadRemoteMD: Named<'failed'>;
  invalidateRemoteMD: Undeclared;
  checkRemoteMD: Undeclared;
  prepXferDlist: Named<'failed'>;
  releasedDlistH: Named<'refused'>;
  createXferReq: Named<'failed'>;
  makeXferReq: Named<'failed'>;
  postXferReq: Named<'failed' | 'partial' | 'stalls' | 'peerDies' | 'peerRestarts' | 'notifLost'>;
  getXferStatus: Undeclared;
  releaseXferReq: Named<'refused' | 'stuck'>;
  genNotif: Named<'failed' | 'notifLost'>;
  getNotifs: Undeclared;
}

export type TransferStandIn = StandIn<TransferApi, TransferFaults, TransferControls>;

const ON_AGENT = { sync: true, uses: { agent: 0 } } as const;
const ON_REQUEST = { sync: true, uses: { agent: 0, req: 1 } } as const;

/** NIXL's transfer agent: a WASM fake, or in hardware mode the real library. */
export const transferBackend: Backend<TransferApi, TransferFaults, TransferControls> =
  defineBackend<TransferApi, TransferFaults, TransferControls, Rules>({
    name: 'transfer',
    // No `cleanup`: closing a side frees whatever it still has.
    handles: { agent: {}, dlist: { parent: 'agent' }, req: { parent: 'agent' } },
    state: () => new Rules(),
    fake: openFake,
    real: openReal,
    ops: {
      createAgent: {
        sync: true,
        opens: 'agent',
        faults: failing('createAgent'),
        observe({ state }, outcome) {
          if (outcome.status === 'fulfilled') state.agentCreated(outcome.value);
        },
      },
      destroyAgent: {
        sync: true,
        closes: { agent: 0 },
        observe({ state, args: [agent] }, outcome) {
          if (outcome.status === 'fulfilled') state.agentDestroyed(agent);
        },
      },
      createBackend: { ...ON_AGENT, faults: failing('createBackend') },

      registerMem: {
        ...ON_AGENT,
        faults: failing('registerMem'),
        observe({ state, args: [agent] }, outcome) {
          if (outcome.status === 'fulfilled') state.registered(agent, outcome.value);
        },
      },
      deregisterMem: {
        ...ON_AGENT,
        faults: { refused: refusal('deregisterMem') },
        guard: (call) => call.state.checkDeregister(call, call.args[0], call.args[1]),
        observe: ({ state, args }, { status }) =>
          state.deregistered(args[0], args[1], status === 'fulfilled'),
      },

      getLocalMD: {
        ...ON_AGENT,
        observe({ state, args: [agent] }, outcome) {
          if (outcome.status === 'fulfilled') state.published(agent, outcome.value);
        },
      },
      loadRemoteMD: {
        ...ON_AGENT,
        faults: failing('loadRemoteMD'),
        observe({ state, args: [agent, metadata] }, outcome) {
          if (outcome.status === 'fulfilled') state.loaded(agent, outcome.value, metadata);
        },
      },
      invalidateRemoteMD: {
        ...ON_AGENT,
        observe({ state, args: [agent, peer] }, outcome) {
          if (outcome.status === 'fulfilled') state.invalidated(agent, peer);
        },
      },
      checkRemoteMD: { ...ON_AGENT, readOnly: true },

      prepXferDlist: {
        ...ON_AGENT,
        opens: 'dlist',
        faults: failing('prepXferDlist'),
        observe({ state, args: [agent, peer, descs] }, outcome) {
          if (outcome.status === 'fulfilled') state.prepared(agent, outcome.value, peer, descs);
        },
      },
      releasedDlistH: {
        ...ON_AGENT,
        closes: { dlist: 1 },
        faults: { refused: refusal('releasedDlistH') },
        guard: (call) => call.state.checkOwner(call, call.args[0], call.args[1], 'dlist'),
        observe(call, outcome) {
          if (outcome.status === 'fulfilled') call.state.released(call, call.args[0], call.args[1]);
        },
      },

      createXferReq: {
        ...ON_AGENT,
        opens: 'req',
        faults: failing('createXferReq'),
        observe({ state, args: [agent, , local, remote, peer, options] }, outcome) {
          if (outcome.status === 'rejected') return;
          const notifies = options?.notif !== undefined;
          state.created(agent, outcome.value, { local, remote, peer }, notifies);
        },
      },
      makeXferReq: {
        sync: true,
        uses: { agent: 0, dlist: [2, 4] },
        opens: 'req',
        faults: failing('makeXferReq'),
        guard: (call) =>
          call.state.checkFresh(call, call.args[0], call.args[2], 'dlist') ??
          call.state.checkFresh(call, call.args[0], call.args[4], 'dlist'),
        observe({ state, args }, outcome) {
          if (outcome.status === 'rejected') return;
          const [agent, , local, localIndices, remote, remoteIndices, options] = args;
          const sides = [[local, localIndices] as const, [remote, remoteIndices] as const];
          state.made(agent, outcome.value, sides, options?.notif !== undefined);
        },
      },
      postXferReq: {
        ...ON_REQUEST,
        faults: POST_FAULTS,
        guard: (call) => call.state.checkFresh(call, call.args[0], call.args[1], 'req'),
        observe({ state, args: [agent, req] }, outcome) {
          // A post that fails leaves an earlier one as it was.
          if (outcome.status === 'rejected') return;
          state.setActive(agent, req, outcome.value === 'in-progress');
        },
      },
      getXferStatus: {
        ...ON_REQUEST,
        // It may send a notification, but that shows only when it arrives, which is an event.
        readOnly: true,
        guard: (call) => call.state.checkOwner(call, call.args[0], call.args[1], 'req'),
        observe({ state, args: [agent, req] }, outcome) {
          const ended =
            outcome.status === 'fulfilled'
              ? outcome.value === 'done'
              : outcome.reason instanceof TransferError;
          if (ended) state.setActive(agent, req, false);
        },
      },
      releaseXferReq: {
        ...ON_AGENT,
        closes: { req: 1 },
        faults: RELEASE_FAULTS,
        guard: (call) => call.state.checkOwner(call, call.args[0], call.args[1], 'req'),
        observe: (call, { status }) =>
          status === 'fulfilled'
            ? call.state.released(call, call.args[0], call.args[1])
            : undefined,
      },

      genNotif: {
        ...ON_AGENT,
        faults: { ...failing('genNotif'), notifLost: { returns() {}, explored: false } },
      },
      // Only a call that finds something changes anything, and its result then differs.
      getNotifs: { ...ON_AGENT, readOnly: true },
    },
  });
