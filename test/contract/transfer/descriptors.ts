/** Device ids, and packed and strided lists. */
import { describe, expect } from 'vitest';
import { part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { fails, refused, test } from './fixture.ts';

const strided = (...runs: number[][]) => ({
  memType: 'DRAM' as const,
  strided: Float64Array.from(runs.flat()),
});

describe('descriptors', () => {
  test('a device id is part of a registration', ({ pair }) => {
    const { api, a, b } = pair;
    const bytes = new Uint8Array(SIZE);
    const [far] = api.registerMem(b.agent, [bytes], { devId: 3 });
    pair.reload();
    const elsewhere = { ...far, devId: 0 };
    expect([far, elsewhere].map((it) => api.checkRemoteMD(a.agent, 'b', [it]))).toEqual([
      true,
      false,
    ]);
    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [far], 'b'));
    expect(bytes).toEqual(pattern());
    fails(() => api.deregisterMem(b.agent, [elsewhere]));
    api.deregisterMem(b.agent, [far]);
  });

  test('a packed list is read once, in either width', ({ pair }) => {
    const { api, a, b } = pair;
    const near = Float64Array.of(a.desc.addr, 2, 0, a.desc.addr + 10, 1, 0);
    const far = BigUint64Array.from([b.desc.addr + 1, 2, 0, b.desc.addr, 1, 0], BigInt);
    const req = api.createXferReq(
      a.agent,
      'write',
      { memType: 'DRAM', packed: near },
      { memType: 'DRAM', packed: far },
      'b',
    );
    near.fill(0);
    pair.run(req);
    expect([...b.bytes.subarray(0, 4)]).toEqual([11, 1, 2, 0]);
  });

  test('a strided list numbers its blocks run by run', ({ pair }) => {
    const { api, a, b } = pair;
    const near = api.prepXferDlist(
      a.agent,
      '',
      strided([a.desc.addr, 2, 0, 10, 3], [a.desc.addr + 100, 2, 0, 2, 2]),
    );
    const far = api.prepXferDlist(a.agent, 'b', strided([b.desc.addr, 2, 0, 2, 4]));
    pair.run(
      api.makeXferReq(a.agent, 'write', near, Int32Array.of(4, 2, 3), far, Uint32Array.of(0, 1, 3)),
    );
    expect([...b.bytes.subarray(0, 9)]).toEqual([103, 104, 21, 22, 0, 0, 101, 102, 0]);
    fails(() => api.makeXferReq(a.agent, 'write', near, [5], far, [0]));
    for (const dlist of [near, far]) api.releasedDlistH(a.agent, dlist);
  });

  test('a run is not empty, does not overlap itself, and stays in one registration', ({
    pair: { api, a },
  }) => {
    const whole = new Uint8Array(64);
    const [{ addr }] = api.registerMem(a.agent, [whole.subarray(0, 32), whole.subarray(32)]);
    api.releasedDlistH(a.agent, api.prepXferDlist(a.agent, '', strided([addr, 8, 0, 24, 2])));
    for (const run of [
      [addr, 8, 0, 8, 0],
      [addr, 0, 0, 8, 2],
      [addr, 8, 0, 4, 1],
      [addr, 8, 0, 32, 2],
      [],
    ]) {
      fails(() => api.prepXferDlist(a.agent, '', strided(run)));
    }
  });

  test('the checks see into packed and strided lists', ({ pair, rig }) => {
    const { api, a, b } = pair;
    const near = api.prepXferDlist(a.agent, '', strided([a.desc.addr, 8, 0, 16, 4]));
    const far = api.prepXferDlist(a.agent, 'b', [part(b.desc, 0, 8)]);
    const req = api.makeXferReq(a.agent, 'write', near, [3], far, [0]);
    const packed = { memType: 'DRAM', packed: Float64Array.of(a.desc.addr, SIZE, 0) } as const;
    refused(rig, 'release-in-use', () => api.deregisterMem(a.agent, packed));
    pair.release(req);
    api.deregisterMem(a.agent, packed);
    refused(rig, 'stale-handle', () => api.makeXferReq(a.agent, 'write', near, [3], far, [0]));
    for (const dlist of [near, far]) api.releasedDlistH(a.agent, dlist);
  });
});
