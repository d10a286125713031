/** On hardware these need an NVIDIA GPU and STUNTRIG_DRIVER=cuda, and skip without. */
import { describe, expect } from 'vitest';
import { part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { test } from './fixture.ts';

describe('VRAM', () => {
  test('bytes go to a device, between devices and back', async ({ pair, transfer }) => {
    const { api, a, b } = pair;
    const [near, far] = [await transfer.allocVram(SIZE), await transfer.allocVram(SIZE)];
    api.registerMem(a.agent, [near]);
    api.registerMem(b.agent, [far]);
    pair.reload();
    expect(far.read()).toEqual(new Uint8Array(SIZE));

    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [far], 'b'));
    expect(far.read()).toEqual(pattern());
    far.write(Uint8Array.of(0, 0), 2);
    pair.run(api.createXferReq(a.agent, 'read', [near], [far], 'b'));
    pair.run(api.createXferReq(a.agent, 'write', [near], [b.desc], 'b'));
    expect(b.bytes).toEqual(pattern().fill(0, 2, 4));
  });

  test('a part can be registered, but nothing beyond it', async ({
    pair: { api, a },
    transfer,
  }) => {
    const vram = await transfer.allocVram(64);
    expect(api.registerMem(a.agent, [part(vram, 16, 48)])).toEqual([part(vram, 16, 48)]);
    api.deregisterMem(a.agent, [part(vram, 16, 48)]);
    expect(() => api.registerMem(a.agent, [part(vram, 16, 49)])).toThrow(/range from allocVram/);
    expect(() => api.registerMem(a.agent, [a.desc])).toThrow(/range from allocVram/);
    expect(() => vram.write(pattern(2), 63)).toThrow(RangeError);
  });

  test('a restart keeps host memory and VRAM apart', async ({ pair, transfer }) => {
    const { api, a, b } = pair;
    const far = await transfer.allocVram(SIZE);
    api.registerMem(b.agent, [far]);
    transfer.restartAgent(b.agent);
    api.invalidateRemoteMD(a.agent, 'b');
    pair.reload();
    for (const to of [far, b.desc])
      pair.run(api.createXferReq(a.agent, 'write', [a.desc], [to], 'b'));
    expect([far.read(), b.bytes]).toEqual([pattern(), pattern()]);
  });

  test('a list has one type of memory', async ({ pair: { api, a }, transfer }) => {
    const vram = await transfer.allocVram(64);
    expect(() => api.registerMem(a.agent, [vram, a.bytes])).toThrow(/all host memory or all VRAM/);
    expect(() => api.prepXferDlist(a.agent, '', [a.desc, vram])).toThrow(/all host memory/);
  });
});
