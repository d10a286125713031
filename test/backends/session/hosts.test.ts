/** No host outlives its runtime, its rig or its test process. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect } from 'vitest';
import { needs } from '../../support/prerequisites.ts';
import { exists, fixture, isRunning, planFor, test } from './real.ts';
import { failure, STOPPED } from './talk.ts';

const PATIENTLY = { timeout: 30_000 };

async function startAndAsk(api, plan) {
  const runtime = await api.start(plan);
  const { output } = await api.invoke(runtime, { input: 'who are you?' });
  return { runtime, ...output };
}

beforeEach(({ skip }) => needs(skip, 'posix'));

test('a host that answers a stop but stays is killed and reaped', async ({ sessions }) => {
  const { runtime, pid } = await startAndAsk(sessions.api, planFor('stop', 'lingers'));
  sessions.setDeadlines({ graceMs: 50 });
  expect(await sessions.api.stop(runtime)).toEqual(STOPPED);
  expect(exists(pid)).toBe(false);
});

test('a host that never answers a stop is killed and reaped', async ({ sessions }) => {
  const { runtime, pid } = await startAndAsk(sessions.api, planFor('stop', 'hangs'));
  sessions.setDeadlines({ stopMs: 50, graceMs: 50 });
  expect(await failure(sessions.api.stop(runtime))).toBe('host_timeout');
  expect(exists(pid)).toBe(false);
});

test('a host that dies takes its children along', async ({ sessions }) => {
  const { runtime, pid, child } = await startAndAsk(sessions.api, planFor('invoke', 'forks'));
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => isRunning(child), PATIENTLY).toBe(false);
  await sessions.api.stop(runtime);
});

test('a leaked host ends with its rig', async ({ rig, sessions }) => {
  const { pid } = await startAndAsk(sessions.api, planFor('invoke', 'lingers'));
  sessions.setDeadlines({ graceMs: 50 });
  await expect(rig.close()).rejects.toMatchObject({ kinds: ['leak'] });
  expect([exists(pid), sessions.runningHosts()]).toEqual([false, 0]);
});

test('a rig that closes during a staged hang leaves no host', async ({ rig, sessions }) => {
  const { runtime, pid } = await startAndAsk(sessions.api, planFor());
  sessions.fail('invoke', { fault: 'hangs' });
  void sessions.api.invoke(runtime, { input: 'never' });
  await expect(rig.close()).rejects.toMatchObject({ kinds: ['leak'] });
  expect(exists(pid)).toBe(false);
});

test('a killed test process leaves no host and no folder', async ({ onTestFinished }) => {
  const scratch = mkdtempSync(join(tmpdir(), 'stuntrig-doomed-'));
  const { command } = planFor('invoke', 'forks');
  const doomed = spawn(process.execPath, ['--import', 'tsx', fixture('doomed.ts'), ...command], {
    env: { ...process.env, TMPDIR: scratch },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => {
    doomed.kill('SIGKILL');
    rmSync(scratch, { recursive: true, force: true });
  });
  const [echoing, forking] = JSON.parse(String(await once(doomed.stdout, 'data')));
  const pids = [echoing.pid, forking.pid, forking.child];
  const [folder] = readdirSync(scratch).filter((name) => name.startsWith('stuntrig-sessions-'));
  expect(pids.map(isRunning)).toEqual([true, true, true]);

  doomed.kill('SIGKILL');
  await expect.poll(() => pids.filter(isRunning), PATIENTLY).toEqual([]);
  await expect.poll(() => existsSync(join(scratch, folder!)), PATIENTLY).toBe(false);
});
