import type { XferReq } from 'stuntrig';
import { describe, expect } from 'vitest';
import { openParty, Pair, SIZE } from '../../backends/transfer/pair.ts';
import { fails, MIB, test } from './fixture.ts';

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
    const [first, second] = ['first', 'second'].map((notif, at) => {
      const [local, remote] = [pair.a, pair.b].map(({ desc }) => [
        { addr: desc.addr + at, len: 1 },
      ]);
      const req = pair.api.createXferReq(pair.a.agent, 'write', local!, remote!, 'b', { notif });
      pair.api.postXferReq(pair.a.agent, req);
      return req;
    }) as [XferReq, XferReq];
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
