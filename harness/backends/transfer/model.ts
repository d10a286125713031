/** Up to a few agents that register, connect, transfer, die and come back, rightly and wrongly. */
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { TransferApi, TransferControls, XferDesc, XferTelemetry } from './api.ts';
import { transferBackend, type TransferFaults } from './declaration.ts';
import { TransferError } from './error.ts';

type TransferSequence = ModelSequence<TransferApi, TransferFaults, TransferControls>;

const BLOCKS = 4;
const BLOCK_BYTES = 8;
const MOST_AGENTS = 4;

const ownerOf = (ref: ModelRef): ModelRef => ref.args[0] as ModelRef;
const madeBy = (refs: ModelRef[], agent: ModelRef): ModelRef[] =>
  refs.filter((ref) => ownerOf(ref).step === agent.step);

function nameOf(s: TransferSequence, agent: ModelRef): unknown {
  return agent.step.kind === 'api' && s.chance(0.97) ? agent.args[0] : s.pick(['', 'nobody']);
}

/** Mostly another agent. */
function peerOf(s: TransferSequence, agent: ModelRef): ModelRef {
  const others = s.results('createAgent').filter((it) => it.step !== agent.step);
  return s.chance(0.85) ? s.pick(others) : agent;
}

function newBytes(s: TransferSequence): ModelRef {
  const first = s.below(200);
  return s.value(
    'bytes',
    Uint8Array.from({ length: BLOCKS * BLOCK_BYTES }, (_, at) => first + at),
  );
}

function openAgent(s: TransferSequence, name: string): ModelRef {
  const agent = s.api.createAgent(name, { telemetry: s.chance(0.7) });
  s.api.createBackend(agent, 'UCX');
  s.api.registerMem(agent, [newBytes(s)]);
  return agent;
}

/** Blocks of the agent's memory, from every second one at `parity`, so that no two lists overlap. */
function blocks(s: TransferSequence, agent: ModelRef, count: number, parity: number): object[] {
  const registrations = madeBy(s.results('registerMem'), agent);
  const desc = s.pick(registrations).get(0);
  const first = s.below(2);
  return Array.from({ length: s.chance(0.04) ? s.below(3) : count }, (_, at) => ({
    addr: desc.get('addr').plus((((first + at) % 2) * 2 + parity) * BLOCK_BYTES),
    // Only local blocks are ever empty: a transfer of no bytes may end within its post, or later.
    len: s.chance(0.04) ? s.pick([parity, 1, (BLOCKS + 1) * BLOCK_BYTES]) : BLOCK_BYTES,
    devId: s.chance(0.02) ? 1 : 0,
  }));
}

const direction = (s: TransferSequence): string =>
  s.chance(0.02) ? 'copy' : s.pick(['read', 'write']);
const notif = (s: TransferSequence): object =>
  s.chance(0.6) ? { notif: s.pick(['', 'm', 'é']) } : {};

const backends = (s: TransferSequence): object =>
  s.chance(0.15) ? { backends: [s.pick(['UCX', 'POSIX'])] } : {};
/** With both backends, which of them NIXL takes for host memory follows their addresses. */
const OVER_UCX = { backends: ['UCX'] };

/** A request or a list, after the agent that made it or, seldom, another. */
function owned(s: TransferSequence, kind: 'req' | 'dlist'): [agent: ModelRef, handle: ModelRef] {
  const handle = s.handle(kind);
  const isOwned = handle.step.kind === 'api' && s.chance(0.97);
  return [isOwned ? ownerOf(handle) : s.handle('agent'), handle];
}

function prepare(s: TransferSequence, agent: ModelRef, peer: ModelRef | undefined): ModelRef {
  const descs = blocks(s, peer ?? agent, 2, peer ? 1 : 0);
  return s.api.prepXferDlist(agent, peer ? nameOf(s, peer) : '', descs);
}

function make(s: TransferSequence, agent: ModelRef, local: ModelRef, remote: ModelRef): void {
  const indices = s.pick([[0], [1], [0, 1], [1, 0]]);
  const others = s.chance(0.1) ? s.pick([[], [2], [-1], [0, 1]]) : indices;
  s.api.makeXferReq(agent, direction(s), local, indices, remote, others, {
    ...notif(s),
    ...OVER_UCX,
  });
}

/** What can befall a transfer between its post and its landing. */
function strike(s: TransferSequence, agent: ModelRef, req: ModelRef): void {
  const peer = peerOf(s, agent);
  s.pick([
    () => s.standIn.restartAgent(peer),
    () => s.standIn.killAgent(peer),
    () => s.standIn.killAgent(agent),
    () => s.standIn.stickStatus(req),
    () => s.standIn.landTransfer(req),
    () => s.api.getXferStatus(agent, req),
    () => s.api.postXferReq(agent, req),
    () => s.api.releaseXferReq(agent, req),
    () => s.api.invalidateRemoteMD(agent, nameOf(s, peer)),
    () => s.api.destroyAgent(peer),
    () => s.standIn.inFlight(),
  ])();
}

export const model: SideModel<TransferApi, TransferFaults, TransferControls> = {
  backend: transferBackend,
  setup(s) {
    const [a, b] = [openAgent(s, 'a'), openAgent(s, 'b')];
    if (s.chance(0.9)) s.api.loadRemoteMD(a, s.api.getLocalMD(b));
    if (s.chance(0.6)) s.api.loadRemoteMD(b, s.api.getLocalMD(a));
  },
  actions: {
    createAgent(s) {
      if (s.results('createAgent').length >= MOST_AGENTS) return;
      if (s.chance(0.5)) openAgent(s, s.pick(['a', 'b', 'c']));
      else s.api.createAgent(s.pick(['', 'b', 'c']));
    },
    destroyAgent: (s) => s.api.destroyAgent(s.handle('agent')),
    createBackend: (s) =>
      s.api.createBackend(s.handle('agent'), s.pick(['UCX', 'POSIX', 'NONE', ''])),
    register(s) {
      const again = (): unknown => s.pick(s.results('registerMem')).args[1];
      s.api.registerMem(
        s.handle('agent'),
        s.pick([() => [newBytes(s)], again, again, () => []])(),
        { ...backends(s), devId: s.chance(0.1) ? 1 : 0 },
      );
    },
    deregister(s) {
      const descs = s.recent(s.results('registerMem'));
      const [agent, desc] = [ownerOf(descs), descs.get(0)];
      const part = blocks(s, agent, 1, 0);
      s.api.deregisterMem(
        agent,
        s.chance(0.7) ? [desc] : s.pick([[], part, [desc, desc], [desc, ...part]]),
        backends(s),
      );
    },
    connect(s) {
      const agent = s.handle('agent');
      s.api.loadRemoteMD(agent, s.api.getLocalMD(peerOf(s, agent)));
    },
    connectPartly(s) {
      const descs = s.recent(s.results('registerMem'));
      const listed = s.pick([[], [descs.get(0)], [descs.get(0)], blocks(s, ownerOf(descs), 1, 0)]);
      const metadata = s.api.getLocalPartialMD(ownerOf(descs), listed, {
        includeConnInfo: s.chance(0.5),
      });
      s.api.loadRemoteMD(s.handle('agent'), metadata);
    },
    makeConnection(s) {
      const agent = s.handle('agent');
      s.api.makeConnection(agent, nameOf(s, peerOf(s, agent)));
    },
    ask(s) {
      const [agent, plugin] = [s.handle('agent'), s.pick(['UCX', 'POSIX', 'NONE'])];
      s.pick<() => unknown>([
        () => s.api.getAvailPlugins(agent),
        () => s.api.getPluginParams(agent, plugin),
        () => s.api.getBackendParams(agent, plugin),
        () => s.api.queryMem(agent, [''], plugin),
        () => [s.api.createBackend(agent, 'POSIX'), s.api.queryMem(agent, [''])],
      ])();
    },
    loadOld(s) {
      const old = s.pick(s.results('getLocalMD'));
      const damaged = [() => s.method(old, 'slice', 0, -3), () => Uint8Array.of(1, 2, 3)];
      s.api.loadRemoteMD(s.handle('agent'), s.chance(0.8) ? old : s.pick(damaged)());
    },
    invalidate(s) {
      const agent = s.handle('agent');
      s.api.invalidateRemoteMD(agent, nameOf(s, peerOf(s, agent)));
    },
    check(s) {
      const agent = s.handle('agent');
      const peer = peerOf(s, agent);
      s.api.checkRemoteMD(agent, nameOf(s, peer), blocks(s, peer, s.below(3), s.below(2)));
    },
    create(s) {
      const agent = s.handle('agent');
      const peer = peerOf(s, agent);
      const count = 1 + s.below(2);
      const [local, remote] = [blocks(s, agent, count, 0), blocks(s, peer, count, 1)];
      s.api.createXferReq(agent, direction(s), local, remote, nameOf(s, peer), {
        ...notif(s),
        ...OVER_UCX,
      });
    },
    prepareAndMake(s) {
      const agent = s.handle('agent');
      make(s, agent, prepare(s, agent, undefined), prepare(s, agent, peerOf(s, agent)));
    },
    make(s) {
      const [agent, local] = owned(s, 'dlist');
      make(s, agent, local, s.handle('dlist'));
    },
    releaseDlist: (s) => s.api.releasedDlistH(...owned(s, 'dlist')),
    post: (s) => s.api.postXferReq(...owned(s, 'req'), s.chance(0.3) ? notif(s) : {}),
    telemetry: (s) => s.api.getXferTelemetry(...owned(s, 'req')),
    backendOf: (s) => s.api.queryXferBackend(...owned(s, 'req')),
    status: (s) => s.api.getXferStatus(...owned(s, 'req')),
    release: (s) => s.api.releaseXferReq(...owned(s, 'req')),
    strikeInFlight(s) {
      const [agent, req] = owned(s, 'req');
      const isHeld = s.chance(0.5);
      if (isHeld) s.standIn.holdTransfer(req);
      s.together(() => {
        s.api.postXferReq(agent, req);
        strike(s, agent, req);
      });
      if (isHeld) s.standIn.resumeTransfers();
    },
    postWithFault(s) {
      const fault = s.pick(['failed', 'stalls', 'peerDies', 'peerRestarts', 'notifLost']);
      s.standIn.fail('postXferReq', { fault });
      s.api.postXferReq(...owned(s, 'req'));
      if (fault === 'stalls') s.standIn.resumeTransfers();
    },
    releaseWithFault(s) {
      s.standIn.fail('releaseXferReq', { fault: s.pick(['refused', 'stuck']) });
      s.api.releaseXferReq(...owned(s, 'req'));
    },
    notify(s) {
      const agent = s.handle('agent');
      s.api.genNotif(agent, nameOf(s, peerOf(s, agent)), s.pick(['', 'g', Uint8Array.of(0, 255)]));
    },
    getNotifs: (s) => s.api.getNotifs(s.handle('agent')),
    restart: (s) => s.standIn.restartAgent(s.handle('agent')),
    kill: (s) => s.standIn.killAgent(s.handle('agent')),
    read: (s) => s.read(s.pick(s.results('bytes'))),
  },
  weights: {
    create: 5,
    post: 7,
    status: 6,
    connect: 2,
    getNotifs: 2,
    prepareAndMake: 2,
    strikeInFlight: 2,
    createAgent: 0.5,
    destroyAgent: 0.3,
    createBackend: 0.5,
    backendOf: 0.3,
    makeConnection: 0.5,
    restart: 0.4,
    kill: 0.2,
  },
  finish(s) {
    for (const req of s.live('req')) s.api.getXferStatus(ownerOf(req), req);
    for (const agent of s.live('agent')) s.api.getNotifs(agent);
    for (const bytes of s.results('bytes')) s.read(bytes);
  },
  views: {
    registerMem: (descs: XferDesc[]) => descs.map((desc) => desc.len),
    // Metadata is opaque.
    getLocalMD: () => undefined,
    getLocalPartialMD: () => undefined,
    // The library has more plugins than the fake.
    getAvailPlugins: (names: string[]) => ['UCX', 'POSIX'].filter((it) => names.includes(it)),
    getPluginParams: ({ params }: { params: object }) => params,
    getBackendParams: ({ params }: { params: object }) => params,
    // Its times are real on one side and virtual on the other.
    getXferTelemetry: ({ totalBytes, descCount }: XferTelemetry) => [totalBytes, descCount],
    slice: () => undefined,
    inFlight: (reqs: unknown[]) => reqs.length,
  },
  viewError: (error) =>
    error instanceof TransferError ? (error.nixlStatus ?? error.code) : (error as Error).name,
};
