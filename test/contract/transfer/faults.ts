import { describe, expect } from 'vitest';
import { InjectedFault } from 'stuntrig';
import { pattern, SIZE } from '../../backends/transfer/pair.ts';
import { fails, isOlderNixl, test } from './fixture.ts';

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
    if (isOlderNixl()) {
      expect(pair.api.checkRemoteMD(pair.a.agent, 'b')).toBe(false);
    } else {
      fails(() => pair.reload());
      pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    }
    pair.reload();
    pair.run(pair.request('back'));
    expect([pair.arrived, pair.notifs()]).toEqual([true, ['a: back']]);
  });

  test("a dead peer's metadata loads again, unless it has a new range", ({ pair, transfer }) => {
    const { api, a, b } = pair;
    const known = api.getLocalMD(b.agent);
    api.registerMem(b.agent, [new Uint8Array(32)]);
    const wider = api.getLocalMD(b.agent);
    transfer.restartAgent(b.agent);
    expect(api.loadRemoteMD(a.agent, known)).toBe('b');
    fails(() => api.loadRemoteMD(a.agent, wider));
    expect(api.checkRemoteMD(a.agent, 'b')).toBe(false);
    fails(() => api.invalidateRemoteMD(a.agent, 'b'));
    fails(() => pair.reload());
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
