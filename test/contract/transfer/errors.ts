/** The precise error of each failure, beside the C API's code. Both were read off NIXL 1.5.2. */
import { describe, expect } from 'vitest';
import { openAgent, part } from '../../backends/transfer/pair.ts';
import { errorOf, isOlderNixl, test } from './fixture.ts';

describe.skipIf(isOlderNixl())('precise errors', () => {
  test('of bad arguments', ({ pair }) => {
    const { api, a, b } = pair;
    const create = (remote: (typeof b.desc)[], peer = 'b') =>
      errorOf(() => api.createXferReq(a.agent, 'write', [a.desc], remote, peer));
    expect(create([b.desc], 'nobody')).toBe('NOT_FOUND, backend');
    expect(create([part(b.desc, 1, b.desc.len)])).toBe('NOT_FOUND, backend');
    expect(create([{ ...b.desc, devId: 1 }])).toBe('NOT_FOUND, backend');
    expect(create([{ ...b.desc, memType: 'VRAM' }])).toBe('NOT_FOUND, backend');
    expect(create([])).toBe('INVALID_PARAM, backend');
    expect(create([part(b.desc, 0, 1)], 'nobody')).toBe('INVALID_PARAM, backend');
    expect(errorOf(() => api.createBackend(a.agent, 'UCX'))).toBe('INVALID_PARAM, backend');
    expect(errorOf(() => api.createBackend(a.agent, 'NONE'))).toBe('NOT_FOUND, backend');
    expect(errorOf(() => api.invalidateRemoteMD(a.agent, 'nobody'))).toBe('NOT_FOUND, not-found');
  });

  test('of metadata', ({ pair: { api, a, b }, transfer }) => {
    const load = (metadata: Uint8Array) => errorOf(() => api.loadRemoteMD(a.agent, metadata));
    expect(load(Uint8Array.of(1, 2, 3))).toBe('MISMATCH, backend');
    expect(load(new Uint8Array(0))).toBe('MISMATCH, invalid-param');
    expect(load(api.getLocalMD(a.agent))).toBe('INVALID_PARAM, invalid-param');
    transfer.restartAgent(b.agent);
    expect(load(api.getLocalMD(b.agent))).toBe('NOT_ALLOWED, backend');
  });

  test('of a request out of turn', ({ pair, transfer }) => {
    const req = pair.request();
    expect(errorOf(() => pair.status(req))).toBe('NOT_POSTED, backend');
    transfer.holdTransfers();
    pair.api.postXferReq(pair.a.agent, req);
    expect(errorOf(() => pair.api.postXferReq(pair.a.agent, req))).toBe('REPOST_ACTIVE, backend');
    transfer.resumeTransfers();
    pair.finish(req);
  });

  test('of a peer that is gone', ({ pair, transfer }) => {
    const { api, a, b } = pair;
    pair.run(pair.request());
    transfer.holdTransfers();
    const req = pair.posted();
    api.destroyAgent(b.agent);
    const gone = 'REMOTE_DISCONNECT, backend';
    expect(errorOf(() => pair.wait(req))).toBe(gone);
    expect(errorOf(() => api.postXferReq(a.agent, req))).toBe(gone);
    expect(errorOf(() => api.genNotif(a.agent, 'b', 'x'))).toBe(gone);
    pair.release(req);
  });

  test("of a fault, and of the kit's own", ({ transfer }) => {
    const agent = openAgent(transfer.api, 'a');
    transfer.fail('makeConnection');
    expect(errorOf(() => transfer.api.makeConnection(agent, 'b'))).toBe('BACKEND, backend');
    transfer.killAgent(agent);
    expect(errorOf(() => transfer.api.getLocalMD(agent))).toBe('undefined, agent-dead');
    transfer.api.destroyAgent(agent);
  });
});
