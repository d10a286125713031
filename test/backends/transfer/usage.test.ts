/** What a user sees who gets something wrong: bad input, a leak, a missing library. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createRig, RigFailure, transferBackend, type TransferStandIn } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { locateNixl, NIXL_WHEEL } from '../../../harness/backends/transfer/real/library.ts';
import { Pair } from './pair.ts';

async function failureOf(scenario: (transfer: TransferStandIn) => void): Promise<RigFailure> {
  const rig = createRig();
  scenario(await rig.use(transferBackend));
  const failure: unknown = await rig.close().catch((error: unknown) => error);
  expect(failure).toBeInstanceOf(RigFailure);
  return failure as RigFailure;
}

/** The caller's line, as a report prints it. */
function here(): string {
  return /usage\.test\.ts:\d+/.exec(new Error().stack!.split('\n')[2]!)![0];
}

test('a leak is reported with the line that opened the handle', async () => {
  let line = '';
  const { kinds, message } = await failureOf(({ api }) => {
    [, line] = [api.createAgent('lost'), here()];
  });
  expect(kinds).toEqual(['leak']);
  expect(message).toMatch(new RegExp(`leak: agent#1 was never released\\s+opened .*${line}\\b`));
});

test('a fault that never fires is reported with the line that armed it', async () => {
  let line = '';
  const { kinds, message } = await failureOf((transfer) => {
    [, line] = [transfer.fail('releaseXferReq', { fault: 'refused' }), here()];
  });
  expect(kinds).toEqual(['unfired']);
  expect(message).toMatch(new RegExp(`unfired: .*"refused" on releaseXferReq[^]*${line}\\b`));
});

test('a fault of a transfer in flight passes over one to self', async () => {
  const { kinds } = await failureOf(({ api, fail }) => {
    fail('postXferReq', { fault: 'peerDies' });
    const pair = new Pair(api);
    pair.run(api.createXferReq(pair.a.agent, 'write', [pair.a.desc], [pair.a.desc], 'a'));
    pair.close();
  });
  expect(kinds).toEqual(['unfired']);
});

test('a bad argument is named, with what it should be', ({ transfer }) => {
  const pair = new Pair(transfer.api);
  const { agent, desc } = pair.a;
  const api = transfer.api as any;
  const create = (...rest: unknown[]) => api.createXferReq(agent, ...rest);
  const packed = (...words: number[]) => ({ memType: 'DRAM', packed: Float64Array.from(words) });
  const runs = (count: number) => ({
    memType: 'DRAM',
    strided: Float64Array.of(0, 1, 0, 1, count),
  });
  const req = pair.request();
  const cases: [() => unknown, RegExp][] = [
    [() => api.createAgent(), /createAgent: name must be a well-formed string .* is undefined/],
    [() => api.createAgent('a\0'), /without NUL/],
    [() => api.createAgent('\ud800'), /well-formed/],
    [() => api.registerMem(agent, pair.a.bytes), /buffers must be an array/],
    [() => api.registerMem(agent, [new Uint8Array(0)]), /buffers\[0\] must be .* neither empty/],
    [() => api.registerMem(agent, [new ArrayBuffer(1)]), /buffers\[0\] must be a Uint8Array/],
    [() => api.deregisterMem(agent, desc), /descs must be an array/],
    [() => api.deregisterMem(agent, [desc, null]), /descs\[1\] must be \{ addr, len \}/],
    [() => api.loadRemoteMD(agent, 'b'), /metadata must be a Uint8Array/],
    [() => api.genNotif(agent, 'b', 1), /message must be a string or a Uint8Array/],
    [() => create('WRITE', [desc], [desc], 'a'), /op must be 'read' or 'write'/],
    [() => create('write', [desc], [{ ...desc, len: -1 }], 'a'), /remote\[0\] must be/],
    [() => create('write', [desc], [desc], 'a', 'hi'), /options must be \{ notif \}/],
    [() => create('write', [desc], [desc], 'a', { notify: 'hi' }), /options must be/],
    [() => api.postXferReq(agent, req, { backends: [] }), /options must be \{ notif \},/],
    [() => api.createAgent('c', { telemetry: 1 }), /options.telemetry must be true or false/],
    [() => api.createBackend(agent, 'POSIX', { n: 1 }), /params.n must be a well-formed string/],
    [() => api.queryMem(agent, '/a/path'), /paths must be an array/],
    [() => api.registerMem(agent, [{ ...desc, memType: 'FILE' }]), /buffers\[0\].devId must be/],
    [() => create('write', [desc], [{ ...desc, memType: 'cpu' }], 'a'), /remote\[0\].memType/],
    [() => create('write', packed(1, 2), [desc], 'a'), /local.packed must be .* in rows of 3/],
    [() => create('write', packed(1, 0.5, 0), [desc], 'a'), /local.packed\[1\] must be a whole/],
    [() => create('write', packed(1, 1, 2 ** 48), [desc], 'a'), /packed\[2\] must be .* 2\^48/],
    [() => api.prepXferDlist(agent, '', runs(2 ** 24 + 1)), /blocks; the limit is 16777216/],
    // What is left out.
    [() => create('write', runs(1), [desc], 'a'), /only prepXferDlist takes a strided list/],
    [() => api.registerMem(agent, [{ ...desc, memType: 'OBJ' }]), /has no OBJ memory/],
    [
      () => api.registerMem(agent, [{ ...desc, memType: 'FILE', metaInfo: 'rw:/a' }]),
      /by its path/,
    ],
    [() => api.fetchRemoteMD(agent, 'b'), /has no fetchRemoteMD/],
    [() => api.estimateXferCost(agent, req), /has no estimateXferCost/],
  ];
  for (const [call, message] of cases) expect(call).toThrow(message);
  pair.release(req);
  pair.close();
});

test('a failed call lists what can have caused it', ({ transfer }) => {
  const pair = new Pair(transfer.api);
  expect(() => transfer.api.genNotif(pair.b.agent, 'a', 'x')).toThrow(
    /^genNotif failed \(not-found, status -6\): the peer's metadata is not loaded/,
  );
  pair.close();
});

test('a control says what it needs', ({ transfer }) => {
  const pair = new Pair(transfer.api);
  const req = pair.request();
  expect(() => transfer.landTransfer(req)).toThrow(
    /needs a request in flight, and was given req#1/,
  );
  expect(() => transfer.failTransfer(req, { afterBytes: -1 })).toThrow(/afterBytes must be/);
  expect(() => transfer.killAgent(req as never)).toThrow(/killAgent needs a live agent/);
  pair.release(req);
  pair.close();
});

test('hardware mode fails on a wrong STUNTRIG_NIXL, and does not fall back', async () => {
  vi.stubEnv('STUNTRIG_NIXL', '/no/such/libnixl_capi.so');
  onTestFinished(() => void vi.unstubAllEnvs());
  await using rig = createRig({ mode: 'hardware' });
  await expect(async () => rig.use(transferBackend)).rejects.toThrow(
    /STUNTRIG_NIXL is "\/no\/such\/libnixl_capi.so", which is no file.*stuntrig setup/,
  );
});

test('with no library it says how to get one, and finds it once it is there', () => {
  const project = mkdtempSync(join(tmpdir(), 'stuntrig-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  const starts = [join(project, 'packages', 'app')];
  expect(() => locateNixl(undefined, starts)).toThrow(/needs NIXL.*npx stuntrig setup/);

  const library = join(project, '.stuntrig', NIXL_WHEEL.folder, NIXL_WHEEL.library);
  mkdirSync(dirname(library), { recursive: true });
  writeFileSync(library, '');
  expect(locateNixl(undefined, starts)).toBe(library);
  expect(() => locateNixl(project, starts)).toThrow(/which is no file/);
});

test('VRAM has a limit, and is gone when its rig closes', async () => {
  const rig = createRig();
  const { allocVram } = await rig.use(transferBackend);
  for (const size of [0, 1.5, 2 ** 31 + 1]) await expect(allocVram(size)).rejects.toThrow(/2 GiB/);
  const vram = await allocVram(8, { device: 3 });
  expect(vram).toMatchObject({ device: 3, len: 8 });
  await rig.close();
  expect(vram.read).toThrow(/after its rig had closed/);
});
