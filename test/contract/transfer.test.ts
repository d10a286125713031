/**
 * What the fake and real NIXL must agree on. Which error code a failure gets varies with NIXL's
 * version, so only success, in progress and error are compared.
 */
import { describe } from 'vitest';
import { type FailureKind, InjectedFault, type Rig, TransferError, type XferReq } from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import { openAgent, openParty, Pair, part, pattern, SIZE } from '../backends/transfer/pair.ts';

const MIB = 1024 * 1024;

const test = base.extend<{ pair: Pair }>({
  pair: async ({ transfer }, use) => {
    const pair = new Pair(transfer.api);
    await use(pair);
    const destroyed = transfer.calls('destroyAgent').filter((it) => it.status === 'returned');
    for (const { agent } of [pair.a, pair.b]) {
      if (!destroyed.some((it) => it.args[0] === agent)) transfer.api.destroyAgent(agent);
    }
  },
});

function fails(call: () => unknown): void {
  expect(call).toThrow(TransferError);
}

/** The seam must stop the call, and record it under that kind. */
function refused(rig: Rig, kind: FailureKind, call: () => unknown): void {
  rig.ledger.expect(kind);
  expect(call).toThrow(expect.objectContaining({ name: 'Misuse', kind }));
}

describe('agents', () => {
  test('an empty name is an error', ({ transfer: { api } }) => {
    fails(() => api.createAgent(''));
  });

  test('an unknown or duplicate backend is an error', ({ pair: { api, a } }) => {
    fails(() => api.createBackend(a.agent, 'NO_SUCH_PLUGIN'));
    fails(() => api.createBackend(a.agent, 'UCX'));
  });

  test('two agents may have one name, but cannot load each other', ({ pair: { api, a } }) => {
    const twin = openAgent(api, 'a');
    expect(twin).not.toBe(a.agent);
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(twin)));
    api.destroyAgent(twin);
  });

  test('an agent with no backend can do nothing', ({ pair: { api, b } }) => {
    const bare = api.createAgent('bare');
    fails(() => api.registerMem(bare, [pattern()]));
    fails(() => api.getLocalMD(bare));
    fails(() => api.loadRemoteMD(bare, api.getLocalMD(b.agent)));
    fails(() => api.genNotif(bare, 'bare', 'x'));
    fails(() => api.getNotifs(bare));
    api.destroyAgent(bare);
  });

  test('a name may be any Unicode text', ({ pair: { api, a } }) => {
    const peer = openAgent(api, 'nœud 🚀');
    expect(api.loadRemoteMD(a.agent, api.getLocalMD(peer))).toBe('nœud 🚀');
    api.destroyAgent(peer);
  });
});

describe('memory', () => {
  test('registrations are counted', ({ pair: { api, a } }) => {
    expect(api.registerMem(a.agent, [a.bytes])).toEqual([a.desc]);
    api.deregisterMem(a.agent, [a.desc]);
    api.deregisterMem(a.agent, [a.desc]);
    fails(() => api.deregisterMem(a.agent, [a.desc]));
  });

  test('registering an empty list is an error', ({ pair: { api, a } }) => {
    fails(() => api.registerMem(a.agent, []));
  });

  test('deregistering a subrange is an error', ({ pair: { api, a } }) => {
    fails(() => api.deregisterMem(a.agent, [part(a.desc, 0, 16)]));
  });

  test('a list with one unknown range deregisters nothing', ({ pair }) => {
    const { api, a } = pair;
    fails(() => api.deregisterMem(a.agent, [a.desc, part(a.desc, 0, 16)]));
    pair.run(pair.request());
    expect(pair.arrived).toBe(true);
  });

  test('views of one buffer have the addresses of their bytes', ({ pair: { api, a } }) => {
    const [view] = api.registerMem(a.agent, [a.bytes.subarray(100, 164)]);
    expect(view).toEqual(part(a.desc, 100, 64));
  });

  test('a request on a detached buffer fails', ({ pair }) => {
    const req = pair.request();
    structuredClone(pair.a.bytes.buffer, { transfer: [pair.a.bytes.buffer as ArrayBuffer] });
    expect(() => pair.run(req)).toThrow(expect.objectContaining({ code: 'detached' }));
    pair.release(req);
    expect(pair.untouched).toBe(true);
  });
});

describe('metadata', () => {
  test("garbage and the agent's own are errors, and a repeat is not", ({ pair: { api, a, b } }) => {
    fails(() => api.loadRemoteMD(a.agent, pattern(64)));
    fails(() => api.loadRemoteMD(a.agent, new Uint8Array(0)));
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(a.agent)));
    expect(api.loadRemoteMD(a.agent, api.getLocalMD(b.agent))).toBe('b');
  });

  test('truncated or altered metadata is an error', ({ pair: { api, a, b } }) => {
    const metadata = api.getLocalMD(b.agent);
    fails(() => api.loadRemoteMD(a.agent, metadata.subarray(0, -8)));
    fails(() => api.loadRemoteMD(a.agent, metadata.with(-12, metadata.at(-12)! ^ 1)));
  });

  test('loading again adds ranges, and never removes them', ({ pair }) => {
    const { api, a, b } = pair;
    const [added] = api.registerMem(b.agent, [new Uint8Array(64)]);
    api.deregisterMem(b.agent, [b.desc]);
    expect(api.checkRemoteMD(a.agent, 'b', [added])).toBe(false);
    pair.reload();
    expect(api.checkRemoteMD(a.agent, 'b', [added])).toBe(true);
    expect(api.checkRemoteMD(a.agent, 'b', [b.desc])).toBe(true);
  });

  test('old metadata reaches memory that the peer has deregistered', ({ pair }) => {
    pair.api.deregisterMem(pair.b.agent, [pair.b.desc]);
    pair.run(pair.request());
    expect(pair.arrived).toBe(true);
  });

  test('a successor of the same name loads only after an invalidation', ({ pair }) => {
    const { api, a, b } = pair;
    api.destroyAgent(b.agent);
    const next = openParty(api, 'b', new Uint8Array(SIZE));
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(next.agent)));
    api.invalidateRemoteMD(a.agent, 'b');
    api.loadRemoteMD(a.agent, api.getLocalMD(next.agent));
    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [next.desc], 'b'));
    expect(next.bytes).toEqual(a.bytes);
    api.destroyAgent(next.agent);
  });

  test("a destroyed agent's metadata does not load", ({ pair: { api, a } }) => {
    const gone = openAgent(api, 'gone');
    const metadata = api.getLocalMD(gone);
    api.destroyAgent(gone);
    fails(() => api.loadRemoteMD(a.agent, metadata));
    expect(api.checkRemoteMD(a.agent, 'gone')).toBe(false);
  });

  test('only a loaded peer can be invalidated', ({ pair: { api, a } }) => {
    fails(() => api.invalidateRemoteMD(a.agent, 'a'));
    expect(api.checkRemoteMD(a.agent, 'b')).toBe(true);
    api.invalidateRemoteMD(a.agent, 'b');
    expect(api.checkRemoteMD(a.agent, 'b')).toBe(false);
    fails(() => api.invalidateRemoteMD(a.agent, 'b'));
  });
});

describe('requests', () => {
  test('a write moves the bytes and then notifies', ({ pair }) => {
    const req = pair.request('sent');
    expect(pair.api.postXferReq(pair.a.agent, req)).toBe('in-progress');
    pair.finish(req);
    expect(pair.b.bytes).toEqual(pattern());
    expect(pair.notifs()).toEqual(['a: sent']);
  });

  test('a read moves them the other way, and notifies the peer all the same', ({ pair }) => {
    pair.b.bytes.fill(9);
    pair.run(pair.request('taken', 'read'));
    expect(pair.a.bytes).toEqual(new Uint8Array(SIZE).fill(9));
    expect(pair.notifs()).toEqual(['a: taken']);
  });

  test('each descriptor goes to its partner, and nothing else moves', ({ pair }) => {
    const { api, a, b } = pair;
    const local = [part(a.desc, 4, 2), part(a.desc, 0, 0), part(a.desc, 0, 3)];
    const remote = [part(b.desc, 1, 2), part(b.desc, 3, 0), part(b.desc, 4, 3)];
    pair.run(api.createXferReq(a.agent, 'write', local, remote, 'b'));
    expect([...b.bytes.subarray(0, 8)]).toEqual([0, 5, 6, 0, 1, 2, 3, 0]);
  });

  test.for(['write', 'read'] as const)(
    'a %s of 64 MiB is whole when it lands',
    (op, { transfer }) => {
      const pair = new Pair(transfer.api, 64 * MIB);
      const req = pair.posted(undefined, op);
      transfer.landTransfer(req);
      expect(pair.arrived).toBe(true);
      pair.finish(req);
      pair.close();
    },
  );

  test('a transfer to self is done inside the post', ({ pair }) => {
    const { api, a } = pair;
    const copy = new Uint8Array(SIZE);
    const req = api.createXferReq(
      a.agent,
      'write',
      [a.desc],
      api.registerMem(a.agent, [copy]),
      'a',
      { notif: 'own' },
    );
    expect(api.postXferReq(a.agent, req)).toBe('done');
    expect(copy).toEqual(a.bytes);
    expect(pair.notifs(a.agent)).toEqual(['a: own']);
    pair.release(req);
  });

  test('creating one from bad lists is an error', ({ pair: { api, a, b } }) => {
    const whole = new Uint8Array(64);
    const [first] = api.registerMem(a.agent, [whole.subarray(0, 32), whole.subarray(32)]);
    const cases = {
      'length mismatch': [[part(a.desc, 0, 8)], [b.desc], 'b'],
      'count mismatch': [[a.desc, a.desc], [b.desc], 'b'],
      'unknown peer': [[a.desc], [b.desc], 'nobody'],
      'unregistered local range': [[b.desc], [b.desc], 'b'],
      'unregistered remote range': [[a.desc], [a.desc], 'b'],
      overrun: [[part(a.desc, 1, SIZE)], [b.desc], 'b'],
      'span over two registrations': [[part(first, 16, 32)], [part(b.desc, 0, 32)], 'b'],
      'empty lists': [[], [], 'b'],
    } as const;
    for (const [name, [local, remote, peer]] of Object.entries(cases)) {
      const create = () => api.createXferReq(a.agent, 'write', local, remote, peer);
      expect(create, name).toThrow(TransferError);
    }
  });

  test('before a post, status is an error and release succeeds', ({ pair }) => {
    const req = pair.request();
    fails(() => pair.status(req));
    pair.release(req);
    expect(pair.untouched).toBe(true);
  });

  test('a done request can be posted again, and notifies again', ({ pair }) => {
    const req = pair.posted('again');
    pair.wait(req);
    pair.a.bytes.fill(3);
    pair.run(req);
    expect(pair.arrived).toBe(true);
    expect(pair.notifs()).toEqual(['a: again', 'a: again']);
  });

  test('posting an active request is an error, and the first completes', ({ pair, transfer }) => {
    transfer.holdTransfers();
    const req = pair.posted('once');
    fails(() => pair.api.postXferReq(pair.a.agent, req));
    transfer.resumeTransfers();
    pair.finish(req);
    expect(pair.arrived).toBe(true);
    expect(pair.notifs()).toEqual(['a: once']);
  });

  test('the notification waits until the sender polls', async ({ pair, rig }) => {
    const req = pair.posted('late');
    await rig.idle();
    expect(pair.arrived).toBe(true);
    expect(pair.notifs()).toEqual([]);
    pair.finish(req);
    expect(pair.notifs()).toEqual(['a: late']);
  });

  test('posting after an invalidation is an error; a done status stays', ({ pair }) => {
    const req = pair.posted();
    pair.wait(req);
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    fails(() => pair.api.postXferReq(pair.a.agent, req));
    expect(pair.status(req)).toBe('done');
    pair.release(req);
  });

  test('posting to a destroyed agent is an error', ({ pair }) => {
    const req = pair.request();
    pair.api.destroyAgent(pair.b.agent);
    fails(() => pair.api.postXferReq(pair.a.agent, req));
    fails(() => pair.status(req));
    pair.release(req);
  });
});

describe('prepared lists', () => {
  function prepare({ api, a, b }: Pair) {
    const sizes = [2, 2, 4];
    const cut = (desc: typeof a.desc) => sizes.map((len, index) => part(desc, 2 * index, len));
    const local = api.prepXferDlist(a.agent, '', cut(a.desc));
    const remote = api.prepXferDlist(a.agent, 'b', cut(b.desc));
    return {
      local,
      remote,
      make: (from: number[], to: number[]) =>
        api.makeXferReq(a.agent, 'write', local, from, remote, to, { notif: 'made' }),
      release: () => [local, remote].forEach((dlist) => api.releasedDlistH(a.agent, dlist)),
    };
  }

  test('a request outlives its lists, and moves what its indices select', ({ pair }) => {
    const lists = prepare(pair);
    const req = lists.make([1, 0], [0, 1]);
    lists.release();
    pair.run(req);
    expect([...pair.b.bytes.subarray(0, 6)]).toEqual([3, 4, 1, 2, 0, 0]);
    expect(pair.notifs()).toEqual(['a: made']);
  });

  test('bad indices, swapped sides and unequal lengths are errors', ({ pair }) => {
    const { make, local, remote, release } = prepare(pair);
    for (const index of [3, -1, 2 ** 32]) fails(() => make([index], [0]));
    fails(() => make([0], [3]));
    fails(() => make([], []));
    fails(() => make([0, 1], [0]));
    fails(() => make([0], [2]));
    fails(() => pair.api.makeXferReq(pair.a.agent, 'write', remote, [0], local, [0]));
    release();
  });

  test('an empty list, an unknown peer and an unknown range are errors', ({
    pair: { api, a, b },
  }) => {
    fails(() => api.prepXferDlist(a.agent, '', []));
    fails(() => api.prepXferDlist(a.agent, 'nobody', [b.desc]));
    fails(() => api.prepXferDlist(a.agent, 'b', [a.desc]));
  });

  test('after an invalidation it is an error; after a reload, misuse', ({ pair, rig }) => {
    const lists = prepare(pair);
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    fails(() => lists.make([0], [0]));
    pair.reload();
    refused(rig, 'stale-handle', () => lists.make([0], [0]));
    lists.release();
  });

  test('using one whose memory was deregistered is misuse', ({ pair, rig }) => {
    const lists = prepare(pair);
    pair.api.deregisterMem(pair.a.agent, [pair.a.desc]);
    refused(rig, 'stale-handle', () => lists.make([0], [0]));
    lists.release();
  });

  test('a second release is misuse', ({ pair, rig }) => {
    const lists = prepare(pair);
    lists.release();
    refused(rig, 'double-release', lists.release);
  });

  test('using one with another agent is misuse', ({ pair, rig }) => {
    const { local, remote, release } = prepare(pair);
    const { api, b } = pair;
    refused(rig, 'foreign-handle', () => api.makeXferReq(b.agent, 'read', local, [0], remote, [0]));
    refused(rig, 'foreign-handle', () => api.releasedDlistH(b.agent, local));
    release();
  });

  test('deregistering under a made request is misuse', ({ pair, rig }) => {
    const lists = prepare(pair);
    const req = lists.make([0], [0]);
    lists.release();
    refused(rig, 'release-in-use', () => pair.api.deregisterMem(pair.a.agent, [pair.a.desc]));
    pair.release(req);
  });
});

describe('in flight', () => {
  test('a held transfer moves nothing, however it is polled', async ({ pair, transfer, rig }) => {
    transfer.holdTransfers();
    const req = pair.posted('held');
    for (let polls = 0; polls < 200; polls++) {
      expect(pair.status(req)).toBe('in-progress');
      expect(pair.notifs()).toEqual([]);
    }
    await rig.idle();
    expect(pair.untouched).toBe(true);
    expect(transfer.inFlight()).toEqual([req]);

    transfer.landTransfer(req);
    expect(pair.arrived).toBe(true);
    expect(transfer.inFlight()).toEqual([]);
    pair.finish(req);
  });

  test('one request can be held on a warm connection', async ({ pair, transfer, rig }) => {
    const req = pair.posted();
    pair.wait(req);
    pair.b.bytes.fill(0);
    transfer.holdTransfer(req);
    pair.api.postXferReq(pair.a.agent, req);
    await rig.idle();
    expect([pair.status(req), pair.untouched]).toEqual(['in-progress', true]);
    transfer.resumeTransfers();
    pair.finish(req);
    expect(pair.arrived).toBe(true);
  });

  test('a transfer to another peer overtakes a held one', ({ pair, transfer }) => {
    const { api, a } = pair;
    const c = openParty(api, 'c', new Uint8Array(SIZE));
    api.loadRemoteMD(a.agent, api.getLocalMD(c.agent));
    const held = pair.posted();
    transfer.holdTransfer(held);
    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [c.desc], 'c'));
    expect([c.bytes, pair.untouched]).toEqual([a.bytes, true]);
    transfer.landTransfer(held);
    pair.finish(held);
    api.destroyAgent(c.agent);
  });

  test('transfers to one peer land in any order', ({ transfer, rig }) => {
    rig.fakeOnly('over TCP, transfers to one peer share a socket');
    const pair = new Pair(transfer.api);
    transfer.holdTransfers();
    const [first, second] = [pair.posted('first'), pair.posted('second')];
    transfer.landTransfer(second);
    pair.finish(second);
    expect(pair.status(first)).toBe('in-progress');
    transfer.landTransfer(first);
    pair.finish(first);
    expect(pair.notifs()).toEqual(['a: second', 'a: first']);
    pair.close();
  });

  test('a release cancels nothing, and loses the notification', async ({ pair, transfer, rig }) => {
    rig.ledger.expect('release-in-flight');
    transfer.holdTransfers();
    pair.release(pair.posted('lost'));
    expect(pair.untouched).toBe(true);
    transfer.resumeTransfers();
    await rig.idle();
    expect(pair.arrived).toBe(true);
    expect(pair.notifs()).toEqual([]);
  });

  test('the peer gets what the source holds after that release', ({ pair, transfer, rig }) => {
    rig.ledger.expect('release-in-flight');
    transfer.holdTransfers();
    const req = pair.posted();
    pair.release(req);
    pair.a.bytes.fill(0xee);
    transfer.landTransfer(req);
    expect(pair.b.bytes).toEqual(new Uint8Array(SIZE).fill(0xee));
  });

  test('a release that nobody polled for is recorded, though it had landed', async ({
    pair,
    rig,
  }) => {
    rig.ledger.expect('release-in-flight');
    const req = pair.posted('lucky');
    await rig.idle();
    pair.release(req);
    expect(pair.notifs()).toEqual(['a: lucky']);
  });

  test.for(['deregisterMem', 'destroyAgent'] as const)(
    '%s waits for a released transfer',
    (op, { pair, transfer, rig }) => {
      rig.ledger.expect('release-in-flight');
      transfer.holdTransfers();
      pair.release(pair.posted());
      pair.api[op](pair.a.agent, [pair.a.desc]);
      expect([pair.arrived, transfer.inFlight()]).toEqual([true, []]);
    },
  );

  test.for([
    ['write', SIZE],
    ['read', SIZE],
    ['write', 16 * MIB],
    ['read', 16 * MIB],
  ] as const)(
    'an invalidation fails the status of a %s of %i bytes, which still arrive',
    ([op, size], { transfer }) => {
      const pair = new Pair(transfer.api, size);
      transfer.holdTransfers();
      const req = pair.posted('lost', op);
      pair.api.invalidateRemoteMD(pair.a.agent, 'b');
      fails(() => pair.status(req));
      pair.release(req);
      expect(pair.arrived).toBe(false);
      transfer.landTransfer(req);
      expect(pair.arrived).toBe(true);
      expect(pair.notifs()).toEqual([]);
      pair.close();
    },
  );

  test('destroying the target fails the transfer', ({ pair, transfer }) => {
    transfer.holdTransfers();
    const req = pair.posted();
    pair.api.destroyAgent(pair.b.agent);
    fails(() => pair.wait(req));
    expect([pair.untouched, transfer.inFlight()]).toEqual([true, []]);
    pair.release(req);
  });

  test('a transfer that fails part-way can be posted again', ({ transfer, rig }) => {
    rig.fakeOnly('real NIXL cannot be made to fail part-way');
    const pair = new Pair(transfer.api);
    const req = pair.posted('whole');
    transfer.failTransfer(req, { afterBytes: 3 });
    fails(() => pair.status(req));
    expect([...pair.b.bytes.subarray(0, 5)]).toEqual([1, 2, 3, 0, 0]);
    expect(pair.notifs()).toEqual([]);
    pair.run(req);
    expect([pair.arrived, pair.notifs()]).toEqual([true, ['a: whole']]);
    pair.close();
  });
});

describe('notifications', () => {
  test('they arrive once, in order, by sender', ({ pair }) => {
    const { api, a, b } = pair;
    api.genNotif(a.agent, 'b', 'one');
    api.genNotif(b.agent, 'b', 'own');
    api.genNotif(a.agent, 'b', '');
    expect(pair.notifs()).toEqual(['a: one', 'a: ', 'b: own']);
    expect(pair.notifs()).toEqual([]);
  });

  test('a message is any bytes, copied when it is sent', ({ pair: { api, a, b } }) => {
    const message = pattern(MIB).fill(0, 10, 20);
    const sent = Buffer.from(message);
    api.genNotif(a.agent, 'b', message);
    message.fill(1);
    expect(
      api
        .getNotifs(b.agent)
        .get('a')
        ?.map((it) => sent.equals(it)),
    ).toEqual([true]);
  });

  test('notifying an unloaded or destroyed peer is an error', ({ pair: { api, a, b } }) => {
    fails(() => api.genNotif(b.agent, 'a', 'x'));
    api.genNotif(a.agent, 'b', 'x');
    api.destroyAgent(b.agent);
    fails(() => api.genNotif(a.agent, 'b', 'x'));
  });
});

describe('misuse that would crash NIXL', () => {
  test('a forged request', ({ pair, rig }) => {
    const forged = 0xdead as XferReq;
    refused(rig, 'foreign-handle', () => pair.release(forged));
    refused(rig, 'foreign-handle', () => pair.status(forged));
    refused(rig, 'foreign-handle', () => pair.api.postXferReq(pair.a.agent, pair.b.agent as never));
  });

  test('status after release, and a second release', ({ pair, rig }) => {
    const req = pair.request();
    pair.run(req);
    refused(rig, 'use-after-release', () => pair.status(req));
    refused(rig, 'double-release', () => pair.release(req));
  });

  test("a release after the agent's destruction", ({ pair, rig }) => {
    const req = pair.request();
    refused(rig, 'parent-before-child', () => pair.api.destroyAgent(pair.a.agent));
    pair.release(req);
    pair.api.destroyAgent(pair.a.agent);
    refused(rig, 'use-after-release', () => pair.release(req));
  });

  test('a second destruction of an agent', ({ pair: { api, a }, rig }) => {
    api.destroyAgent(a.agent);
    refused(rig, 'double-release', () => api.destroyAgent(a.agent));
  });

  test('a request used with another agent', ({ pair, rig }) => {
    const req = pair.request();
    for (const op of ['postXferReq', 'getXferStatus', 'releaseXferReq'] as const) {
      refused(rig, 'foreign-handle', () => pair.api[op](pair.b.agent, req));
    }
    pair.run(req);
  });

  test('an old request after an invalidation and a reload', ({ pair, rig }) => {
    const req = pair.request();
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    pair.reload();
    refused(rig, 'stale-handle', () => pair.api.postXferReq(pair.a.agent, req));
    pair.release(req);
  });

  test('one descriptor twice in a deregister list', ({ pair: { api, a }, rig }) => {
    refused(rig, 'double-release', () => api.deregisterMem(a.agent, [a.desc, a.desc]));
    api.deregisterMem(a.agent, [a.desc]);
  });

  test('deregistering memory that a request uses, but no other', ({ pair, rig }) => {
    const { api, a } = pair;
    const spare = api.registerMem(a.agent, [pattern()]);
    const req = pair.request();
    refused(rig, 'release-in-use', () => api.deregisterMem(a.agent, [a.desc]));
    api.deregisterMem(a.agent, spare);
    pair.run(req);
    api.deregisterMem(a.agent, [a.desc]);
  });

  test('destroying the agent whose transfer is in flight', ({ pair, transfer, rig }) => {
    transfer.holdTransfers();
    const req = pair.posted();
    refused(rig, 'parent-before-child', () => pair.api.destroyAgent(pair.a.agent));
    transfer.resumeTransfers();
    pair.finish(req);
    expect(pair.arrived).toBe(true);
  });
});

describe('faults', () => {
  test('a refused release leaves the request live and pollable', ({ pair, transfer }) => {
    transfer.fail('releaseXferReq', { fault: 'refused' });
    const req = pair.posted();
    const cause = expect.objectContaining({ fault: 'refused', leaves: 'live' });
    expect(() => pair.release(req)).toThrow(
      expect.objectContaining({ name: 'TransferError', cause }),
    );
    pair.finish(req);
    expect(transfer.calls('releaseXferReq').map((it) => it.status)).toEqual(['threw', 'returned']);
  });

  test('a stuck release leaves the status at an error', ({ pair, transfer }) => {
    transfer.fail('releaseXferReq', { fault: 'stuck' });
    const req = pair.posted();
    fails(() => pair.release(req));
    fails(() => pair.status(req));
    fails(() => pair.status(req));
    pair.release(req);
  });

  test('a failed registration registers nothing', ({ pair: { api, a }, transfer }) => {
    transfer.fail('registerMem');
    const cause = expect.any(InjectedFault);
    expect(() => api.registerMem(a.agent, [a.bytes])).toThrow(expect.objectContaining({ cause }));
    api.deregisterMem(a.agent, [a.desc]);
    fails(() => api.deregisterMem(a.agent, [a.desc]));
  });

  test('a failed post starts nothing', async ({ pair, transfer, rig }) => {
    transfer.fail('postXferReq');
    const req = pair.request();
    fails(() => pair.run(req));
    await rig.idle();
    expect(pair.untouched).toBe(true);
    pair.run(req);
    expect(pair.arrived).toBe(true);
  });

  test('partial: half of the bytes arrive', ({ pair, transfer }) => {
    transfer.fail('postXferReq', { fault: 'partial' });
    const req = pair.posted();
    fails(() => pair.wait(req));
    expect(pair.b.bytes).toEqual(pattern().fill(0, SIZE / 2));
    pair.release(req);
  });

  test('stalls: the transfer does not end by itself', async ({ pair, transfer, rig }) => {
    transfer.fail('postXferReq', { fault: 'stalls' });
    rig.ledger.expect('release-in-flight');
    const req = pair.posted();
    await rig.idle();
    expect([pair.status(req), pair.untouched]).toEqual(['in-progress', true]);
    pair.release(req);
  });

  test('peerDies: the transfer fails, and the peer can only be destroyed', ({ pair, transfer }) => {
    transfer.fail('postXferReq', { fault: 'peerDies' });
    const req = pair.posted();
    fails(() => pair.wait(req));
    expect(pair.untouched).toBe(true);
    expect(() => pair.notifs()).toThrow(expect.objectContaining({ code: 'agent-dead' }));
    pair.release(req);
  });

  test('peerRestarts: it works again after an invalidation and a reload', ({ pair, transfer }) => {
    transfer.fail('postXferReq', { fault: 'peerRestarts' });
    const req = pair.posted();
    fails(() => pair.wait(req));
    pair.release(req);
    fails(() => pair.reload());
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    pair.reload();
    pair.run(pair.request('back'));
    expect([pair.arrived, pair.notifs()]).toEqual([true, ['a: back']]);
  });

  test('notifLost: the bytes arrive alone, that one time', ({ pair, transfer }) => {
    transfer.fail('postXferReq', { fault: 'notifLost' });
    transfer.fail('genNotif', { fault: 'notifLost' });
    const req = pair.posted('second time');
    pair.wait(req);
    pair.api.genNotif(pair.a.agent, 'b', 'dropped');
    expect([pair.arrived, pair.notifs()]).toEqual([true, []]);
    pair.run(req);
    expect(pair.notifs()).toEqual(['a: second time']);
  });

  test("a restarted agent's old requests can only be released", ({ pair, transfer }) => {
    const req = pair.request();
    transfer.restartAgent(pair.a.agent);
    expect(() => pair.run(req)).toThrow(expect.objectContaining({ code: 'agent-dead' }));
    pair.release(req);
    pair.reload();
    pair.run(pair.request());
    expect(pair.arrived).toBe(true);
  });
});
