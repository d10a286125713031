/** The pool, preflight and the CUDA driver on a stand-in with three cards. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { buildLibrary, FIXTURES_DIR } from '../backends/chip/native-support.ts';
import { compile, freshEnv, stuntrig, test as base } from '../hardware/support.ts';
import { cudaHeaders, onMockCuda } from './cuda-support.ts';

type Env = Record<string, string>;

const test = base.extend<{ cuda: Env }>({
  cuda: ({ skip }, use) =>
    use({ ...onMockCuda(skip), MOCK_CUDA_CARDS: '3', STUNTRIG_DEVICE_WAIT: '0' }),
});

/** Resolves to the first thing that the program prints. It runs until the test ends. */
async function start(program: string, args: string[], env: Env) {
  const job = spawn(program, args, { env: freshEnv(env), stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(job, 'exit');
  onTestFinished(async () => {
    job.stdin.end();
    await ended;
  });
  return String(await once(job.stdout, 'data')).trim();
}

const job = (env: Env, through = 'chips') =>
  start(process.execPath, [join(FIXTURES_DIR, 'hold-device.mjs'), through], env);

function script(text: string, env: Env) {
  const args = ['--input-type=module', '-e', `import * as kit from 'stuntrig'; ${text}`];
  const options = { cwd: PACKAGE_DIR, env: freshEnv(env), encoding: 'utf8' } as const;
  const { stdout, stderr } = spawnSync(process.execPath, args, options);
  return stdout + stderr;
}

const HELD = /device \d is held by pid \d+ .*in the job/;

test.for(['chips', 'devices'])(
  'jobs that ask through %s exclude each other by card, not by number',
  async (through, { cuda }) => {
    const on = (env: Env) => job({ ...cuda, STUNTRIG_DEVICES: '0', ...env }, through);
    expect(await on({ CUDA_VISIBLE_DEVICES: '2' })).toBe('holds');
    expect(await on({ CUDA_VISIBLE_DEVICES: '1' })).toBe('holds');
    expect(await on({ STUNTRIG_DEVICES: '2' })).toMatch(HELD);
    expect(await on({ CUDA_DEVICE_ORDER: 'PCI_BUS_ID' })).toMatch(HELD);
    expect(await on({})).toBe('holds');
  },
);

// An earlier version takes an exclusive flock on device-N.lock, where N is its own number for the card.
test('a job that locks by number is kept off a card, under each number for it', async ({
  cuda,
}) => {
  expect(await job({ ...cuda, CUDA_VISIBLE_DEVICES: '1,2', STUNTRIG_DEVICES: '1' })).toBe('holds');
  const isFree = (number: number) =>
    spawnSync('flock', ['-n', `${cuda['STUNTRIG_LOCK_DIR']}/device-${number}.lock`, 'true'])
      .status === 0;
  // It is 2 with nothing hidden, 1 under this job's variables, and 0 in the order of the bus.
  expect([0, 1, 2, 3].map(isFree)).toEqual([false, false, false, true]);
});

test('a job that locks by number keeps this one off the card', async ({ cuda }) => {
  mkdirSync(cuda['STUNTRIG_LOCK_DIR']!, { recursive: true });
  await start('flock', [`${cuda['STUNTRIG_LOCK_DIR']}/device-1.lock`, 'sh', '-c', 'echo; cat'], {});
  expect(await job({ ...cuda, CUDA_VISIBLE_DEVICES: '1' })).toContain('locked by another program');
  expect(await job({ ...cuda, CUDA_VISIBLE_DEVICES: '2' })).toBe('holds');
});

test('a driver that names no card is locked by the one that the variables give', async ({
  cuda,
  dir,
}) => {
  const STUNTRIG_NVML = compile('nvml.c', join(dir, 'nvml.so'), '-DNAMED');
  const vendor = { STUNTRIG_DRIVER: 'host', STUNTRIG_DEVICES: '0', STUNTRIG_NVML, MOCK_PID: '1' };
  expect(await job({ ...cuda, ...vendor, CUDA_VISIBLE_DEVICES: '2' })).toBe('holds');
  const byBus = { CUDA_DEVICE_ORDER: 'PCI_BUS_ID', STUNTRIG_DEVICES: '2' };
  expect(await job({ ...cuda, ...byBus })).toMatch(HELD);
});

test("a job is not kept off one card by its own lock on another's number", ({ cuda, dir }) => {
  const STUNTRIG_NVML = compile('nvml.c', join(dir, 'nvml.so'), '-DNAMED');
  const vendor = { STUNTRIG_DRIVER: 'host', STUNTRIG_DEVICES: '0,1', STUNTRIG_NVML, MOCK_PID: '1' };
  const output = script(
    `const rig = kit.createRig({ devices: 2 });
    console.log(await rig.devices());
    const rival = kit.createRig();
    await rival.devices().catch(({ message }) => console.log(message.match(/is held/g).length));
    await rig.close();
    console.log(await kit.createRig({ devices: 2 }).devices());`,
    { ...cuda, ...vendor, CUDA_VISIBLE_DEVICES: '2,0' },
  );
  expect(output).toBe('[ 0, 1 ]\n2\n[ 0, 1 ]\n');
});

test("preflight measures the card that CUDA's number stands for", async ({ cuda, dir }) => {
  const STUNTRIG_NVML = compile('nvml.c', join(dir, 'nvml.so'), '-DNAMED');
  const look = (env: Env) =>
    stuntrig(['preflight', '--timeout', '0'], { ...cuda, STUNTRIG_NVML, MOCK_PID: '1', ...env });
  await job({ ...cuda, CUDA_DEVICE_ORDER: 'PCI_BUS_ID', STUNTRIG_DEVICES: '2' });
  expect(look({ STUNTRIG_DEVICES: '0' })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/device 0 \(0000:1c:00.0\): 79 GiB .*has its lock/),
  });
  expect(look({ CUDA_VISIBLE_DEVICES: '2' })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /device 0 \(0000:1a:00.0\): 5 GiB of 80 GiB free, needs 72 GiB\n/,
    ),
  });
});

test('a card that is merely full stays in the pool', ({ cuda }) => {
  const output = script(
    `for (const _ of [1, 2]) {
      const rig = kit.createRig();
      const { api, devices } = await rig.use(kit.chipBackend);
      const chip = api.createChip();
      await api.init(chip, devices[0]).catch((error) => console.log(devices[0], error.code));
      rig.machine.deviceFailed(devices[0], new Error('an error of some other kind'));
      await api.finalize(chip);
      await rig.close();
    }`,
    { ...cuda, MOCK_CUDA_FULL: '1' },
  );
  expect(output).toBe('0 out-of-memory\n0 out-of-memory\n');
});

test('a program that a node:test file starts may outlive its launcher', ({ cuda }) => {
  const helper = `import { chipBackend, createRig } from 'stuntrig';
    const launcher = process.ppid;
    const rig = createRig();
    await rig.use(chipBackend);
    process.kill(launcher);
    await new Promise((resolve) => setTimeout(resolve, 1500));
    await rig.close();
    console.log('finished');`;
  const args = ['-c', '"$0" --input-type=module -e "$1" & wait', process.execPath, helper];
  const env = freshEnv({ ...cuda, NODE_TEST_CONTEXT: 'child-v8' });
  const { stdout, stderr } = spawnSync('sh', args, { cwd: PACKAGE_DIR, env, encoding: 'utf8' });
  expect(stdout + stderr).toBe('finished\n');
});

test("a user's current context is left alone", ({ cuda, skip }) => {
  const libcuda = join(cuda['LD_LIBRARY_PATH']!, 'libcuda.so.1');
  const flags = ['-isystem', cudaHeaders(skip), '-Wl,--no-as-needed', libcuda];
  const binding = buildLibrary(join(FIXTURES_DIR, 'user_context.c'), 'libuser.so', ...flags);
  const output = script(
    `const rig = kit.createRig();
    const { api, devices, deviceInfo } = await rig.use(kit.chipBackend);
    await api.init(api.createChip(), devices[0]);
    deviceInfo(devices[0]);
    await rig.close().catch(() => {});`,
    { ...cuda, LD_PRELOAD: `${process.env['LD_PRELOAD'] ?? ''} ${binding}` },
  );
  expect(output).toBe('the context is kept\n');
});
