/** The transfer backend as the seam sees it: handles, operations, faults and misuse. */
import {
  type Backend,
  type BackendDeclaration,
  type DefaultFault,
  defineBackend,
  type FaultNames,
  lazySides,
  type StandIn,
} from '../../backend.ts';
import type { TransferApi, TransferControls } from './api.ts';
import { TransferError } from './error.ts';
import { failing, noteFailure, POST_FAULTS, refusal, RELEASE_FAULTS } from './faults.ts';
import type { TransferInternals } from './internals.ts';
import { MisuseTracker } from './misuse.ts';

/** The names of each operation's faults. */
export interface TransferFaults {
  createAgent: FaultNames<'failed'>;
  destroyAgent: DefaultFault;
  createBackend: FaultNames<'failed'>;
  registerMem: FaultNames<'failed'>;
  deregisterMem: FaultNames<'refused'>;
  getLocalMD: DefaultFault;
  loadRemoteMD: FaultNames<'failed'>;
  invalidateRemoteMD: DefaultFault;
  checkRemoteMD: DefaultFault;
  prepXferDlist: FaultNames<'failed'>;
  releasedDlistH: FaultNames<'refused'>;
  createXferReq: FaultNames<'failed'>;
  makeXferReq: FaultNames<'failed'>;
  postXferReq: FaultNames<
    'failed' | 'partial' | 'stalls' | 'peerDies' | 'peerRestarts' | 'notifLost'
  >;
  getXferStatus: DefaultFault;
  releaseXferReq: FaultNames<'refused' | 'stuck'>;
  genNotif: FaultNames<'failed' | 'notifLost'>;
  getNotifs: DefaultFault;
  getAvailPlugins: DefaultFault;
  getPluginParams: DefaultFault;
  getBackendParams: DefaultFault;
  queryMem: DefaultFault;
  getLocalPartialMD: DefaultFault;
  makeConnection: FaultNames<'failed'>;
  getXferTelemetry: DefaultFault;
  queryXferBackend: DefaultFault;
}

export type TransferStandIn = StandIn<TransferApi, TransferFaults, TransferControls>;

const ON_AGENT = { sync: true, uses: { agent: 0 }, faults: {} } as const;
const ON_REQUEST = { sync: true, uses: { agent: 0, req: 1 }, faults: {} } as const;
const QUESTION = { ...ON_AGENT, readOnly: true } as const;

const BY_HAND = 'Pass the result of getLocalMD to loadRemoteMD yourself.';
const ON_GPU = 'It serves transfers that a GPU kernel starts.';

function notePublished(
  { state, args }: { state: MisuseTracker; args: readonly [agent: number, ...unknown[]] },
  outcome: PromiseSettledResult<Uint8Array>,
): void {
  if (outcome.status === 'fulfilled') state.published(args[0], outcome.value);
}

/** All but the two sides. */
export const transferDeclaration: BackendDeclaration<
  TransferApi,
  TransferFaults,
  TransferControls,
  MisuseTracker,
  TransferInternals
> = {
  name: 'transfer',
  // No `cleanup`: closing a side frees whatever it still has.
  handles: { agent: {}, dlist: { parent: 'agent' }, req: { parent: 'agent' } },
  leftOut: {
    sendLocalMD: BY_HAND,
    sendLocalPartialMD: BY_HAND,
    fetchRemoteMD: BY_HAND,
    invalidateLocalMD: 'Call invalidateRemoteMD on each peer yourself.',
    estimateXferCost: 'The kit does not model how long a transfer takes.',
    prepMemView: ON_GPU,
    releaseMemView: ON_GPU,
  },
  state: ({ strict }) => new MisuseTracker(strict),
  review: ({ state, internals }, moment) => [
    ...state.lost.review(internals),
    ...((moment === 'ended' && state.strict?.review(internals)) || []),
  ],
  ops: {
    createAgent: {
      sync: true,
      opens: 'agent',
      faults: failing('createAgent'),
      observe(call, outcome) {
        if (outcome.status === 'rejected') return;
        call.state.agentCreated(outcome.value, call.args[1]?.telemetry ?? false);
        call.state.strict?.agentCreated(call, outcome.value);
      },
    },
    destroyAgent: {
      sync: true,
      closes: { agent: 0 },
      faults: {},
      observe(call, outcome) {
        if (outcome.status === 'rejected') return;
        call.state.agentDestroyed(call.args[0]);
        call.state.strict?.agentDestroyed(call);
      },
    },
    createBackend: { ...ON_AGENT, faults: failing('createBackend') },

    registerMem: {
      ...ON_AGENT,
      faults: failing('registerMem'),
      strictAdds: ['registrations that pile up or outlive their buffers'],
      guard: (call) => call.state.lost.checkRegister(call, call.args[1], call.state.allLists()),
      observe(call, outcome) {
        if (outcome.status === 'rejected') return;
        const { state, args, internals } = call;
        const list = internals.listOf(outcome.value);
        state.registered(args[0], list);
        state.lost.registered(call, args[0], list);
        state.strict?.registered(call, list);
      },
    },
    deregisterMem: {
      ...ON_AGENT,
      faults: { refused: refusal('deregisterMem') },
      strictAdds: ['memory deregistered while a peer uses it'],
      guard(call) {
        const { state, args, internals } = call;
        const known = state.known(args[0], internals.listOf(args[1]));
        const objection = state.checkDeregister(call, args[0], known, !internals.memory.isForeign);
        state.strict?.deregistering(call, known, objection !== undefined);
        return objection;
      },
      observe(call, { status }) {
        const { state, args, internals } = call;
        const list = internals.listOf(args[1]);
        state.deregistered(args[0], list, status === 'fulfilled');
        if (status === 'rejected') return undefined;
        const closed = state.lost.deregistered(call, args[0], list);
        return state.strict?.deregistered(call, list) ?? closed;
      },
    },

    getLocalMD: { ...ON_AGENT, observe: notePublished },
    loadRemoteMD: {
      ...ON_AGENT,
      faults: failing('loadRemoteMD'),
      observe(call, outcome) {
        if (outcome.status === 'rejected') noteFailure('loadRemoteMD', call);
        else call.state.loaded(call.args[0], outcome.value, call.args[1]);
      },
    },
    invalidateRemoteMD: {
      ...ON_AGENT,
      strictAdds: ['a peer invalidated under a transfer'],
      observe(call, outcome) {
        if (outcome.status === 'rejected') return undefined;
        const { state, args } = call;
        const objection = state.strict?.invalidated(call, state.linkTo(...args));
        state.invalidated(...args);
        return objection;
      },
    },
    checkRemoteMD: QUESTION,

    prepXferDlist: {
      ...ON_AGENT,
      opens: 'dlist',
      faults: failing('prepXferDlist'),
      observe({ state, internals, args: [agent, peer] }, outcome) {
        if (outcome.status === 'rejected') return;
        state.prepared(agent, outcome.value, peer, internals.lastRead.prepared);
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
      observe(call, outcome) {
        if (outcome.status === 'rejected') return noteFailure('createXferReq', call);
        const { state, internals } = call;
        const [agent, op, , , peer, options] = call.args;
        const sides = {
          local: internals.lastRead.local,
          remote: internals.lastRead.remote,
          link: state.linkTo(agent, peer),
        };
        state.created(agent, outcome.value, sides, options?.notif !== undefined);
        state.strict?.created(agent, outcome.value, op, sides);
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
      observe(call, outcome) {
        if (outcome.status === 'rejected') return;
        const { state, args } = call;
        const [agent, op, local, localIndices, remote, remoteIndices, options] = args;
        const sides = state.picked(agent, local, localIndices, remote, remoteIndices);
        state.created(agent, outcome.value, sides, options?.notif !== undefined);
        state.strict?.created(agent, outcome.value, op, sides);
      },
    },
    postXferReq: {
      ...ON_REQUEST,
      faults: POST_FAULTS,
      strictAdds: [
        'two transfers on the same bytes',
        'buffers modified in flight',
        'stale metadata',
      ],
      guard: (call) =>
        call.state.checkFresh(call, call.args[0], call.args[1], 'req') ??
        call.state.lost.checkPost(
          call,
          call.args[1],
          call.state.listsOf(call.args[0], call.args[1]),
        ) ??
        call.state.strict?.checkPost(call),
      observe(call, outcome) {
        // A post that fails leaves an earlier one as it was.
        if (outcome.status === 'rejected') return noteFailure('postXferReq', call);
        const [agent, req, options] = call.args;
        call.state.posted(
          agent,
          req,
          outcome.value === 'in-progress',
          options?.notif !== undefined,
        );
        return call.state.strict?.posted(call, outcome.value === 'done');
      },
    },
    getXferStatus: {
      ...ON_REQUEST,
      // A loop of these is a poll. But the one that sees the end frees the request for other
      // calls, and sends its notification.
      readOnly: true,
      consumes: true,
      guard: (call) => call.state.checkOwner(call, call.args[0], call.args[1], 'req'),
      observe(call, outcome) {
        const [agent, req] = call.args;
        const ended =
          outcome.status === 'fulfilled'
            ? outcome.value === 'done'
            : outcome.reason instanceof TransferError;
        if (!ended) return undefined;
        const { state } = call;
        const lost = state.isActive(agent, req)
          ? state.lost.ended(call, req, state.listsOf(agent, req))
          : undefined;
        state.setActive(agent, req, false);
        const modified = state.strict?.ended(call, req, outcome.status === 'fulfilled');
        return lost ?? modified;
      },
    },
    releaseXferReq: {
      ...ON_AGENT,
      closes: { req: 1 },
      faults: RELEASE_FAULTS,
      guard: (call) => call.state.checkOwner(call, call.args[0], call.args[1], 'req'),
      observe: (call, { status }) =>
        status === 'fulfilled' ? call.state.released(call, call.args[0], call.args[1]) : undefined,
    },

    genNotif: {
      ...ON_AGENT,
      faults: { ...failing('genNotif'), notifLost: { returns() {}, explored: false } },
      observe(call, { status }) {
        if (status === 'rejected') noteFailure('genNotif', call);
      },
    },
    getNotifs: { ...QUESTION, consumes: true },

    getAvailPlugins: QUESTION,
    getPluginParams: QUESTION,
    getBackendParams: QUESTION,
    queryMem: QUESTION,
    getLocalPartialMD: { ...ON_AGENT, observe: notePublished },
    makeConnection: { ...ON_AGENT, faults: failing('makeConnection') },
    getXferTelemetry: {
      ...ON_REQUEST,
      readOnly: true,
      guard: (call) =>
        call.state.checkOwner(call, ...call.args, 'req') ??
        call.state.checkTelemetry(call, ...call.args),
    },
    queryXferBackend: {
      ...ON_REQUEST,
      readOnly: true,
      guard: (call) => call.state.checkOwner(call, ...call.args, 'req'),
    },
  },
};

/** NIXL's transfer agent: a WASM fake, or in hardware mode the real library. */
export const transferBackend: Backend<TransferApi, TransferFaults, TransferControls> =
  defineBackend({
    ...transferDeclaration,
    ...lazySides({ fake: () => import('./fake.ts'), real: () => import('./real/index.ts') }),
  });
