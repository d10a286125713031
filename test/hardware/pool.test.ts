import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { createRig, defineBackend, defineSide, type RigOptions } from 'stuntrig';
import { expect, onTestFinished, vi } from 'vitest';
import type { Card } from '../../harness/core/declare/devices.ts';
import { lockHolders } from '../../harness/hardware/pool/locks.ts';
import { test as base } from './support.ts';

const test = base.extend<{ open: (options?: RigOptions) => ReturnType<typeof createRig> }>({
  open: ({ onTestFinished: afterwards }, use) => {
    vi.stubEnv('STUNTRIG_DEVICES', '3,5');
    return use((options) => {
      const rig = createRig({ mode: 'hardware', ...options });
      afterwards(() => rig.close());
      return rig;
    });
  },
});

test('rigs get devices of their own, and say so to reclaim', async ({ open }) => {
  const [first, second] = [open({ test: 'a' }), open({ test: 'b' })];
  expect([await first.devices(), await second.devices()]).toEqual([[3], [5]]);
  await first.close();
  expect(lockHolders()).toEqual([
    { device: 5, pid: process.pid, runPid: process.ppid, test: 'b', sinceMs: expect.any(Number) },
  ]);
});

test('more than exist, or than the rig took at first, is refused at once', async ({ open }) => {
  await expect(open().devices(3)).rejects.toThrow(
    'This test needs 3 devices, but STUNTRIG_DEVICES names only 2 (3, 5).',
  );
  const rig = open();
  await rig.devices();
  await expect(rig.devices(2)).rejects.toThrow('has 1 of the 2 devices asked for');
});

test('a test that needs both is not overtaken by one that needs either', async ({ open }) => {
  const holder = open({ test: 'holder' });
  await holder.devices();
  const order: string[] = [];
  const waiters = [2, 1].map(async (count) => {
    const rig = open({ test: `needs ${count}` });
    order.push((await rig.devices(count)).join());
    await rig.close();
  });
  await holder.close();
  await Promise.all(waiters);
  expect(order).toEqual(['3,5', '3']);
});

test('a wait ends at its limit, or when its rig closes, and leaves the queue', async ({
  open,
  dir,
}) => {
  await open({ test: 'long\njob' }).devices(2);
  const quitter = open({ test: 'quitter' });
  const waiting = quitter.devices().catch((error: Error) => error.message);
  await quitter.close();
  expect(await waiting).toContain('closed while it was waiting');
  vi.stubEnv('STUNTRIG_DEVICE_WAIT', '50ms');
  await expect(open({ test: 'late' }).devices()).rejects.toThrow(
    /for late:\n {2}device 3 is held by pid \d+ \(this process\) for .*, in long\\njob\n {2}device 5 /,
  );
  expect(fs.readdirSync(join(dir, 'locks'))).toEqual(['device-3.lock', 'device-5.lock']);
});

test("a rig made inside a test shares the test's devices", async ({ open }) => {
  await open({ test: 'outer' }).devices(2);
  const inner = open();
  expect(await inner.devices()).toEqual([3]);
  await inner.close();
  expect(lockHolders()).toHaveLength(2);
});

test("another program's flock on the file counts, and a damaged note does not", async ({
  open,
  dir,
}) => {
  fs.mkdirSync(join(dir, 'locks'));
  fs.writeFileSync(join(dir, 'locks', 'device-5.lock'), '{"version":1,"hol');
  const other = spawn('flock', [join(dir, 'locks', 'device-3.lock'), 'sh', '-c', 'echo; read _']);
  onTestFinished(() => void other.stdin.end());
  await once(other.stdout, 'data');
  expect(await open().devices()).toEqual([5]);
});

test('a helper that inherited the lock does not keep it', async ({ open }) => {
  const rig = open();
  await rig.devices(2);
  const isLock = (fd: string) =>
    fs.existsSync(`/proc/self/fd/${fd}`) &&
    fs.readlinkSync(`/proc/self/fd/${fd}`).endsWith('.lock');
  const locks = fs.readdirSync('/proc/self/fd').filter(isLock).map(Number);
  expect(locks).toHaveLength(2);
  const helper = spawn('cat', { stdio: ['pipe', 'ignore', 'ignore', ...locks] });
  onTestFinished(() => void helper.stdin!.end());
  await rig.close();
  vi.stubEnv('STUNTRIG_DEVICE_WAIT', '0');
  expect(await open().devices(2)).toEqual([3, 5]);
});

test('fake devices are shared out too, and never hold up real ones', async ({ open }) => {
  const fakes = [open({ mode: 'fake' }), open({ mode: 'fake' })];
  expect(await Promise.all(fakes.map((rig) => rig.devices()))).toEqual([[3], [5]]);
  expect(await open().devices(2)).toEqual([3, 5]);
});

test('with no setting, a fake rig has as many as it asks for and locks nothing', async ({
  dir,
}) => {
  vi.stubEnv('STUNTRIG_DEVICES', '');
  await using rig = createRig({ mode: 'fake', devices: 3 });
  expect(await rig.devices()).toEqual([0, 1, 2]);
  expect(fs.readdirSync(dir)).toEqual([]);
});

test('a folder that cannot hold the locks names the setting', async ({ open, dir }) => {
  fs.writeFileSync(join(dir, 'locks'), '');
  await expect(open().devices()).rejects.toThrow('Set STUNTRIG_LOCK_DIR');
});

test("a rig made inside one of two overlapping tests gets that test's device", async ({ open }) => {
  const outers: Promise<unknown>[] = [];
  const both = ['a', 'b'].map(async (name) => {
    const own = open({ test: name }).devices();
    outers.push(own);
    await own;
    await Promise.all(outers);
    return [await own, await open().devices()];
  });
  expect(await Promise.all(both)).toEqual([
    [[3], [3]],
    [[5], [5]],
  ]);
});

function backendOn(cards: Card[], name = 'acme') {
  const driver = { name, devices: [...cards.keys()], card: (at: number) => cards[at] };
  return defineBackend({
    name: 'gpu',
    ops: {},
    real: async (context) =>
      defineSide({ api: {}, controls: { devices: await context.devices(driver) } }),
  });
}

test('drivers agree on a card by its UUID or its address, however spelt', async ({ open }) => {
  vi.stubEnv('STUNTRIG_DEVICES', '');
  vi.stubEnv('STUNTRIG_DEVICE_WAIT', '0');
  const take = async (...cards: Card[]) =>
    (await open({ test: 'x' }).use(backendOn(cards))).devices;
  expect(await take({ uuid: 'GPU-AB-CD', pciAddress: '00000000:3B:00.0' })).toEqual([0]);
  expect(await take({ uuid: 'abcd' }, { uuid: 'ef' })).toEqual([1]);
  expect(await take({ pciAddress: '3b:00.0' }, { pciAddress: '3c:00.0' })).toEqual([1]);
  expect(lockHolders().map((it) => it.card)).toHaveLength(3);
});

test('the partitions of a card do not keep each other out', async ({ open }) => {
  vi.stubEnv('STUNTRIG_DEVICES', '');
  const backend = backendOn([{ pciAddress: '3b:00.0' }, { pciAddress: '3b:00.0' }]);
  expect((await open({ devices: 2 }).use(backend)).devices).toEqual([0, 1]);
});

test('a driver that comes after the lock was taken has its card locked too', async ({ open }) => {
  vi.stubEnv('STUNTRIG_DEVICE_WAIT', '0');
  vi.stubEnv('STUNTRIG_DEVICES', '0');
  const early = open({ test: 'early' });
  await early.devices();
  await early.use(backendOn([{ uuid: 'ab' }]));
  vi.stubEnv('STUNTRIG_DEVICES', '1');
  await expect(
    open({ test: 'late' }).use(backendOn([{ uuid: 'cd' }, { uuid: 'ab' }])),
  ).rejects.toThrow(/device 1 is held .* in early/);
});

test("two jobs on different cards do not share a nameless driver's device", async ({ open }) => {
  vi.stubEnv('STUNTRIG_DEVICE_WAIT', '0');
  vi.stubEnv('STUNTRIG_DEVICES', '0');
  const [first, second] = [open({ test: 'first' }), open({ test: 'second' })];
  await first.use(backendOn([{ uuid: 'ab' }]));
  await second.use(backendOn([{ uuid: 'cd' }]));
  await first.use(backendOn([{}], 'nameless'));
  await expect(second.use(backendOn([{}], 'nameless'))).rejects.toThrow(/held .* in first/);
});
