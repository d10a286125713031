import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRig } from 'stuntrig';
import { expect, onTestFinished, vi } from 'vitest';
import { type LockHolder, lockHolders } from '../../harness/hardware/pool/locks.ts';
import { startRun } from './runs.ts';
import { test } from './support.ts';
import { slowTier } from '../support/tiers.ts';

const LONG = { timeout: 240_000 };

/** Replays the log. A worker that was killed never gives back, so only later lines can convict it. */
function audit(log: string) {
  const holders = new Map<string, string>();
  const overtaken = new Set<string>();
  const clashes: string[] = [];
  let finished = 0;
  for (const line of readFileSync(log, 'utf8').trimEnd().split('\n')) {
    const [event, pid, devices] = line.split(' ') as [string, string, string];
    if (overtaken.has(pid)) clashes.push(line);
    if (event === 'give') finished++;
    for (const device of devices.split(',')) {
      if (event === 'take' && holders.has(device)) overtaken.add(holders.get(device)!);
      if (event === 'give') holders.delete(device);
      else holders.set(device, pid);
    }
  }
  return { finished, clashes, overtaken: overtaken.size };
}

const share = (env: Record<string, string>) => startRun(['share', '--maxWorkers=2'], env);

test('two runs of two workers share two devices for 200 tests', LONG, async ({ dir, skip }) => {
  slowTier(skip);
  const LOG = join(dir, 'log');
  const runs = [share({ LOG }), share({ LOG })];
  for (const run of runs) expect(await run.status, run.output).toBe(0);
  expect(audit(LOG)).toEqual({ finished: 200, clashes: [], overtaken: 0 });
});

test('a run that is killed while it holds both devices frees them', LONG, async ({ dir }) => {
  const LOG = join(dir, 'log');
  const [killed, survivor] = [share({ LOG, STALL_AT: '24' }), share({ LOG })];
  await vi.waitFor(() => expect(killed.output).toContain('stalled'), LONG);
  killed.kill();
  expect(await killed.status, killed.output).toBeNull();
  expect(await survivor.status, survivor.output).toBe(0);
  expect(audit(LOG).clashes).toEqual([]);
  expect(lockHolders()).toEqual([]);
  vi.stubEnv('STUNTRIG_DEVICES', '0,1');
  await using rig = createRig({ mode: 'hardware' });
  expect(await rig.devices(2)).toEqual([0, 1]);
});

test('a wait names the holder, and a marked test waits outside its timeout', LONG, async () => {
  vi.stubEnv('STUNTRIG_DEVICES', '0');
  await using rig = createRig({ mode: 'hardware', test: 'the first job' });
  await rig.devices();
  const run = startRun(['waits', '--reporter=verbose'], { STUNTRIG_DEVICES: '0' });
  const held = `:\n  device 0 is held by pid ${process.pid} for .*, in the first job`;
  // This notice comes after a second, which is twice that test's timeout.
  const notice = new RegExp(`waiting for 1 device for waits.run.ts > marked${held}`);
  await vi.waitFor(() => expect(run.output).toMatch(notice), LONG);
  await rig.close();
  await run.status;
  expect(run.output).toContain('✓ waits.run.ts > marked');
  expect(run.output).toContain('× waits.run.ts > unmarked');
  expect(run.output).toMatch(new RegExp(`for waits.run.ts > unmarked${held}`));
});

test.for(['SIGTERM', 'SIGKILL'] as const)(
  'a run whose main process gets %s frees its devices',
  LONG,
  async (signal, { dir }) => {
    const run = startRun(['share-a'], { LOG: join(dir, 'log'), STALL_AT: '4' });
    await vi.waitFor(() => expect(run.output).toContain('stalled'), LONG);
    const [{ pid }] = lockHolders() as [LockHolder];
    // Had it been left, the worker would go on for ten minutes.
    onTestFinished(() => {
      if (lockHolders().some((it) => it.pid === pid)) process.kill(pid, 'SIGKILL');
    });
    run.cancel(signal);
    vi.stubEnv('STUNTRIG_DEVICES', '0,1');
    vi.stubEnv('STUNTRIG_DEVICE_WAIT', '30s');
    await using rig = createRig({ mode: 'hardware' });
    expect(await rig.devices(2)).toEqual([0, 1]);
  },
);

test("a rig made inside a concurrent test gets that test's device", LONG, async () => {
  const run = startRun(['nested'], { STUNTRIG_DEVICE_WAIT: '5s' });
  expect(await run.status, run.output).toBe(0);
  expect(run.output).toContain('4 passed');
});
