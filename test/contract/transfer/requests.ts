import { describe, expect } from 'vitest';
import { TransferError } from 'stuntrig';
import { Pair, part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { fails, MIB, test } from './fixture.ts';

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

  // UCX accepts an agent's connection to itself on another thread, which may be late.
  test('so is the first after a start', ({ pair: { api, a }, transfer }) => {
    for (let starts = 0; starts < 8; starts++) {
      transfer.restartAgent(a.agent);
      const req = api.createXferReq(
        a.agent,
        'write',
        [part(a.desc, 0, 8)],
        [part(a.desc, 8, 8)],
        'a',
      );
      expect(api.postXferReq(a.agent, req)).toBe('done');
      api.releaseXferReq(a.agent, req);
    }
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
