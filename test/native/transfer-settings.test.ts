/** UCX reads much of its configuration once, so most of these tests start a process. */
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createRig, transferBackend } from 'stuntrig';
import { startUcx } from '../../harness/backends/transfer/real/index.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { Pair } from '../backends/transfer/pair.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const SEND = [
  process.execPath,
  '--import',
  'tsx',
  join(import.meta.dirname, 'fixtures/transfer/send.ts'),
];

beforeEach(({ skip }) => {
  needs(skip, 'addon', 'nixl');
  for (const name of Object.keys(process.env)) {
    if (/^(UCX|NIXL)_/.test(name)) vi.stubEnv(name, undefined);
  }
});
afterEach(() => void vi.unstubAllEnvs());

function run([program, ...args]: string[], variables = {}) {
  const env = { ...process.env, ...variables, FORCE_COLOR: '0' };
  const { stdout, stderr } = spawnSync(program!, args, { env, encoding: 'utf8' });
  return (stdout + stderr).trim().split('\n');
}

function privateMounts() {
  if (spawnSync('unshare', ['-Urm', 'true']).status === 0) return;
  throw new Error('`unshare -Urm` cannot make a private mount namespace here.');
}

test("children inherit the user's variables and none of the kit's", () => {
  expect(run(SEND, { UCX_TLS: ' tcp, cuda_copy ' })).toEqual([
    'done 7',
    'open: [UCX_TLS= tcp, cuda_copy ]',
    'closed: [UCX_TLS= tcp, cuda_copy ]',
  ]);
});

test("a rig in a worker thread leaves the main thread's children alone", () => {
  const lines = run([...SEND, '{"UCX_NET_DEVICES":"lo"}']);
  expect(lines.toSorted()).toEqual(['closed: []', 'done 7', 'open: []']);
});

test("a worker thread's own variables reach UCX", () => {
  expect(run([...SEND, '{"UCX_TLS":"pigeon"}']).join('\n')).toContain(
    'UCX does not start with your UCX_TLS=pigeon',
  );
});

test('UCX installs no memory hook, and logs when the user asks', () => {
  const log = run(SEND, { UCX_LOG_LEVEL: 'info', UCX_MEM_LOG_LEVEL: 'debug' }).join('\n');
  expect(log).toContain('done 7');
  expect(log).toMatch(/UCX +INFO .*tcp\/lo/);
  expect(log).not.toMatch(/installing|bistro/i);
});

test('UCX does not take over SIGHUP', () => {
  startUcx(readSettings().nixl);
  const [, caught] = /^SigCgt:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))!;
  expect(BigInt(`0x${caught}`) & 1n).toBe(0n);
});

test.for(['UCX_TLS', 'UCX_NET_DEVICES'])(
  'a %s that cannot work is named; a blank one is unset',
  (name) => {
    vi.stubEnv(name, 'pigeon');
    expect(() => startUcx(readSettings().nixl)).toThrow(`does not start with your ${name}=pigeon`);
    vi.stubEnv(name, '');
    expect(startUcx(readSettings().nixl)).toContain('.so');
  },
);

test("the user's transports are used, and a hold that needs TCP is a skip", async () => {
  vi.stubEnv('UCX_TLS', 'sm,self,tcp,cuda_copy');
  vi.stubEnv('UCX_NET_DEVICES', 'lo');
  const reasons: string[] = [];
  await using rig = createRig({ mode: 'hardware', skip: (reason) => reasons.push(reason) });
  const transfer = await rig.use(transferBackend);
  const pair = new Pair(transfer.api);
  pair.run(pair.request());
  expect(pair.arrived).toBe(true);
  expect(() => transfer.holdTransfers()).toThrow(/cannot run in hardware mode/);
  expect(reasons).toEqual([expect.stringContaining('UCX_TLS=sm,self,tcp,cuda_copy')]);
});

test('NIXL starts beside an NVIDIA card that has no driver', ({ skip }) => {
  needs(skip, privateMounts);
  const bus = scratchDir();
  writeFiles(join(bus, '0000:3b:00.0'), { vendor: '0x10de\n', class: '0x030000\n' });
  const script = 'mount --bind "$0" /sys/bus/pci/devices && exec "$@"';
  expect(run(['unshare', '-Urm', 'sh', '-c', script, bus, ...SEND])[0]).toBe('done 7');
});
