/** Each limit is served in full, and one more is refused by name. */
import { describe, expect } from 'vitest';
import { part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { MIB, test } from './fixture.ts';

describe('limits', () => {
  test('4,096 ranges in a registration', ({ pair: { api, a } }) => {
    const whole = pattern(4097);
    const views = Array.from(whole, (_, at) => whole.subarray(at, at + 1));
    expect(() => api.registerMem(a.agent, views)).toThrow(/4097 entries; the limit is 4096/);
    const descs = api.registerMem(a.agent, views.slice(1));
    expect(() => api.deregisterMem(a.agent, [...descs, a.desc])).toThrow(/limit is 4096/);
    api.deregisterMem(a.agent, descs);
  });

  test('1,048,576 descriptors in a list', ({ pair }) => {
    const { api, a, b } = pair;
    const descs = Array.from({ length: 2 ** 20 }, (_, at) => part(a.desc, at % SIZE, 1));
    const local = api.prepXferDlist(a.agent, '', descs);
    const remote = api.prepXferDlist(a.agent, 'b', [part(b.desc, 0, 1)]);
    pair.run(api.makeXferReq(a.agent, 'write', local, [2 ** 20 - 1], remote, [0]));
    expect(b.bytes[0]).toBe(a.bytes.at(-1));
    expect(() => api.prepXferDlist(a.agent, '', [...descs, a.desc])).toThrow(/limit is 1048576/);
    for (const dlist of [local, remote]) api.releasedDlistH(a.agent, dlist);
  });

  test('16 MiB in a notification', ({ pair: { api, a, b } }) => {
    const message = pattern(16 * MIB + 1);
    expect(() => api.genNotif(a.agent, 'b', message)).toThrow(/limit is 16777216/);
    api.genNotif(a.agent, 'b', message.subarray(1));
    expect(Buffer.compare(api.getNotifs(b.agent).get('a')![0]!, message.subarray(1))).toBe(0);
  });
});
