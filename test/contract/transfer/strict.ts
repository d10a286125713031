/** What `strict` adds. The checks stand in front of the seam, so both sides must give the same. */
import {
  createRig,
  type Rig,
  type RigFailure,
  transferBackend,
  type TransferStandIn,
} from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { openParty, Pair, part, pattern, SIZE } from '../../backends/transfer/pair.ts';

class Bench extends Pair {
  readonly rig: Rig;
  readonly transfer: TransferStandIn;

  constructor(rig: Rig, transfer: TransferStandIn) {
    super(transfer.api);
    this.rig = rig;
    this.transfer = transfer;
  }

  /** Posts a transfer of 8 bytes between those offsets. */
  start(op: 'read' | 'write', atA: number, atB: number) {
    const [local, remote] = [part(this.a.desc, atA, 8), part(this.b.desc, atB, 8)];
    const req = this.api.createXferReq(this.a.agent, op, [local], [remote], 'b');
    this.api.postXferReq(this.a.agent, req);
    return req;
  }

  both(...[first, second]: Parameters<Bench['start']>[]): void {
    for (const req of [this.start(...first!), this.start(...second!)]) this.finish(req);
  }

  register(bytes = pattern(8)) {
    return this.api.registerMem(this.a.agent, [bytes])[0];
  }

  send(desc: ReturnType<Bench['register']>) {
    const remote = [part(this.b.desc, 0, desc.len)];
    this.run(this.api.createXferReq(this.a.agent, 'write', [desc], remote, 'b'));
    return desc;
  }

  deregister(desc: ReturnType<Bench['register']>): void {
    this.api.deregisterMem(this.a.agent, [desc]);
  }

  /** Makes the next call of `op` within `work` fail. */
  failing(op: 'createXferReq' | 'deregisterMem' | 'genNotif', work: () => unknown): void {
    this.transfer.fail(op);
    expect(work).toThrow('injected fault');
  }
}

type Program = (bench: Bench) => unknown;

async function verdictOf(program: Program, strict: boolean): Promise<RigFailure | undefined> {
  const rig = createRig({ strict });
  try {
    const bench = new Bench(rig, await rig.use(transferBackend));
    await program(bench);
    bench.close();
  } catch (error) {
    await rig.close().catch(() => {});
    throw error;
  }
  return rig.close().then(
    () => undefined,
    (error: RigFailure) => error,
  );
}

const WRONG: [name: string, kind: string, text: string, Program][] = [
  [
    'two writes to the same bytes',
    'overlapping-transfers',
    'writes 3 of the bytes that req#1 writes',
    (it) => it.both(['write', 0, 0], ['write', 100, 5]),
  ],
  [
    'a read into the source of a write',
    'overlapping-transfers',
    'writes 8 of the bytes that req#1 reads',
    (it) => it.both(['write', 0, 0], ['read', 0, 100]),
  ],
  [
    'a read of what is being written',
    'overlapping-transfers',
    'reads 1 of the bytes that req#1 writes',
    (it) => it.both(['write', 0, 0], ['read', 100, 7]),
  ],
  [
    'a third agent that writes there through prepared lists',
    'overlapping-transfers',
    'writes 8 of',
    (it) => {
      const { api } = it;
      const c = openParty(api, 'c', pattern());
      api.loadRemoteMD(c.agent, api.getLocalMD(it.b.agent));
      const local = api.prepXferDlist(c.agent, '', [part(c.desc, 0, 8)]);
      const remote = api.prepXferDlist(c.agent, 'b', [
        part(it.b.desc, 0, 8),
        part(it.b.desc, 64, 8),
      ]);
      const second = api.makeXferReq(c.agent, 'write', local, [0], remote, [1]);
      const first = it.start('write', 0, 64);
      api.postXferReq(c.agent, second);
      it.finish(first);
      while (api.getXferStatus(c.agent, second) !== 'done');
      api.releaseXferReq(c.agent, second);
      for (const list of [local, remote]) api.releasedDlistH(c.agent, list);
      api.destroyAgent(c.agent);
    },
  ],
  [
    'a second post with no look at the first',
    'overlapping-transfers',
    'was posted again',
    (it) => {
      const req = it.posted();
      try {
        it.api.postXferReq(it.a.agent, req);
      } catch {}
      it.finish(req);
    },
  ],
  [
    'a source that is refilled too soon',
    'modified-in-flight',
    'the source of req#1',
    (it) => {
      const req = it.posted();
      it.a.bytes[9] = 0;
      it.finish(req);
    },
  ],
  [
    'a destination that is reused too soon',
    'modified-in-flight',
    'the destination of req#1',
    (it) => {
      it.transfer.holdTransfers();
      const req = it.posted();
      it.transfer.landTransfer(req);
      it.b.bytes[9] = 0;
      it.finish(req);
    },
  ],
  [
    'a peer that is invalidated under a transfer',
    'invalidated-in-flight',
    'while req#1 was in flight',
    (it) => {
      const req = it.posted();
      it.api.invalidateRemoteMD(it.a.agent, 'b');
      expect(() => it.wait(req)).toThrow('getXferStatus');
      it.release(req);
    },
  ],
  [
    'a peer that deregisters under a transfer',
    'deregistered-in-flight',
    'that a peer reads',
    (it) => {
      const req = it.posted(undefined, 'read');
      it.api.deregisterMem(it.b.agent, [it.b.desc]);
      it.finish(req);
    },
  ],
  [
    'metadata from before the peer registered anew',
    'stale-metadata',
    'agent#2 has deregistered',
    (it) => {
      it.api.deregisterMem(it.b.agent, [it.b.desc]);
      it.api.registerMem(it.b.agent, [it.b.bytes]);
      it.run(it.request());
    },
  ],
  [
    'a registration for each transfer',
    'registration-leak',
    'grow with its transfers',
    (it) => [8, 16].map((size) => it.send(it.register(pattern(size)))),
  ],
  [
    'one buffer that is registered for each transfer',
    'registration-leak',
    'the same 8 bytes again',
    (it) => {
      const bytes = pattern(8);
      for (const _ of [1, 2]) it.send(it.register(bytes));
    },
  ],
  [
    'a registration that an error path forgets',
    'registration-leak',
    'did not complete',
    (it) => {
      it.failing('createXferReq', () => it.send(it.register()));
      it.deregister(it.send(it.register()));
    },
  ],
  [
    'a refused deregistration that is not tried again',
    'leak',
    'never tried again',
    (it) => {
      it.failing('deregisterMem', () => it.deregister(it.register()));
      it.register();
    },
  ],
  [
    'a buffer that is dropped while registered',
    'dangling-registration',
    'was dropped',
    async (it) => {
      ((bytes) => it.register(bytes) && it.rig.drop(bytes))(pattern(8));
      await it.rig.collect();
    },
  ],
  [
    'a buffer that is detached while registered',
    'dangling-registration',
    'was detached',
    (it) => {
      const bytes = new Uint8Array(SIZE);
      it.register(bytes);
      structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
    },
  ],
];

const RIGHT: [name: string, Program][] = [
  ['neighbouring writes from one source', (it) => it.both(['write', 0, 0], ['write', 0, 8])],
  [
    'the same bytes, once the status has shown the end',
    (it) => {
      const req = it.posted();
      it.wait(req);
      it.a.bytes.fill(7);
      it.run(it.request());
      it.run(req);
    },
  ],
  [
    'metadata that is loaded again under a transfer',
    (it) => {
      const req = it.posted();
      it.api.registerMem(it.b.agent, [pattern(8)]);
      it.reload();
      it.finish(req);
    },
  ],
  [
    'an invalidation after the peer has died',
    (it) => {
      const req = it.posted();
      it.transfer.killAgent(it.b.agent);
      it.api.invalidateRemoteMD(it.a.agent, 'b');
      expect(() => it.wait(req)).toThrow('getXferStatus');
      it.release(req);
    },
  ],
  [
    'an invalidation after a call to that peer has failed',
    (it) => {
      const req = it.posted();
      it.failing('genNotif', () => it.api.genNotif(it.a.agent, 'b', 'ping'));
      it.api.invalidateRemoteMD(it.a.agent, 'b');
      expect(() => it.wait(req)).toThrow('getXferStatus');
      it.release(req);
    },
  ],
  [
    'one of two registrations removed under a transfer',
    (it) => {
      it.api.registerMem(it.b.agent, [it.b.bytes]);
      const req = it.posted();
      it.api.deregisterMem(it.b.agent, [it.b.desc]);
      it.finish(req);
    },
  ],
  [
    'fresh metadata after the peer registered anew',
    (it) => {
      it.api.deregisterMem(it.b.agent, [it.b.desc]);
      it.api.registerMem(it.b.agent, [it.b.bytes]);
      it.api.invalidateRemoteMD(it.a.agent, 'b');
      it.reload();
      it.run(it.request());
    },
  ],
  [
    'several buffers from start-up',
    (it) => [1, 2, 3].map(() => it.register()).map((desc) => it.send(desc)),
  ],
  [
    'buffers that are registered on first use, and used again',
    (it) => {
      it.send(it.send(it.register()));
      for (const _ of [1, 2]) it.send(it.register());
    },
  ],
  [
    'pools that are registered on first use',
    (it) => [1, 2].map(() => it.send(part(it.register(), 0, 4))),
  ],
  [
    'a registration for each transfer, removed on every path',
    (it) => {
      const desc = it.register();
      it.failing('createXferReq', () => it.send(desc));
      it.deregister(desc);
      for (const _ of [1, 2]) it.deregister(it.send(it.register()));
    },
  ],
  [
    'a refused deregistration just before the agent is destroyed',
    (it) => it.failing('deregisterMem', () => it.deregister(it.a.desc)),
  ],
  [
    'a buffer that is dropped once deregistered',
    async (it) => {
      ((bytes) => (it.deregister(it.register(bytes)), it.rig.drop(bytes)))(pattern(8));
      await it.rig.collect();
    },
  ],
];

describe('strict', () => {
  test.for(WRONG)('finds %s', async ([, kind, text, program]) => {
    const failure = await verdictOf(program, true);
    expect(failure?.kinds).toEqual([kind]);
    expect(failure?.message).toContain(text);
    expect(await verdictOf(program, false)).toBeUndefined();
  });

  test.for(RIGHT)('passes %s', async ([, program]) => {
    expect(await verdictOf(program, true)).toBeUndefined();
  });

  test('the bytes of a released transfer are in use until they have arrived', async () => {
    const reuse =
      (landsFirst: boolean): Program =>
      (it) => {
        it.transfer.holdTransfers();
        const first = it.start('write', 0, 0);
        it.release(first);
        if (landsFirst) it.transfer.landTransfer(first);
        const second = it.start('write', 8, 0);
        it.transfer.resumeTransfers();
        it.finish(second);
      };
    expect((await verdictOf(reuse(true), true))?.kinds).toEqual(['release-in-flight']);
    expect((await verdictOf(reuse(false), true))?.kinds).toContain('overlapping-transfers');
  });
});
