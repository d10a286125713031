import { describe, expect } from 'vitest';
import { Pair, part } from '../../backends/transfer/pair.ts';
import { errorOf, fails, isOlderNixl, refused, test } from './fixture.ts';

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

  test('the numbers of indices are checked before the peer, and their values after', ({
    pair,
    skip,
  }) => {
    if (isOlderNixl()) skip('before 1.5, all of these are one error');
    const { make, release } = prepare(pair);
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    expect(errorOf(() => make([0, 1], [0]))).toMatch(/^INVALID_PARAM/);
    expect(errorOf(() => make([], []))).toMatch(/^INVALID_PARAM/);
    expect(errorOf(() => make([-1], [0]))).toMatch(/^NOT_FOUND/);
    release();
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
