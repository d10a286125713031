/** A real child is a real process, and neither it nor its mailbox outlives its rig or its parent. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { environmentFor, FIXTURES_DIR, onDriver } from '../backends/chip/native-support.ts';
import { needs } from '../support/prerequisites.ts';

beforeEach(({ skip }) => needs(skip, 'addon'));

function read(pid: number | 'self', file: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** A zombie has none, and an orphan stays one under an init that does not reap. */
const mailboxesOf = (pid: number | 'self') =>
  read(pid, 'maps').match(/\S*stuntrig-mailbox.*/g) ?? [];
const count = (folder: string) => fs.readdirSync(`/proc/self/${folder}`).length;

test('a child is a process of ours that shares one nameless segment', async () => {
  const { chips } = await onDriver('host');
  const child = await chips.api.spawnChild(chips.devices[0]!);
  await chips.api.waitReady(child);
  const pid = chips.inspectChild(child).pid!;
  expect(read(pid, 'status')).toContain(`PPid:\t${process.pid}\n`);
  expect(mailboxesOf(pid)).toEqual(['/memfd:stuntrig-mailbox (deleted)']);
  expect(mailboxesOf('self')).toHaveLength(1);

  process.kill(pid, 'SIGTERM');
  expect(await chips.api.waitExit(child)).toEqual({ code: null, signal: 'SIGTERM' });
  await chips.api.releaseChild(child);
  expect(fs.existsSync(`/proc/${pid}`)).toBe(false);
  expect(mailboxesOf('self')).toEqual([]);
});

test('a rig that closes over leaks leaves no child, segment, descriptor or thread', async () => {
  const leak = async () => {
    const { rig, chips } = await onDriver('host');
    const device = chips.devices[0]!;
    const chip = chips.api.createChip();
    await chips.api.init(chip, device);
    await chips.api.malloc(chip, 1024);
    chips.fail('spawnChild', { fault: 'initHangs' });
    const children = [await chips.api.spawnChild(device), await chips.api.spawnChild(device)];
    const pids = children.map((child) => chips.inspectChild(child).pid!);
    await expect(rig.close()).rejects.toMatchObject({ kinds: ['leak'] });
    expect(pids.filter((pid) => fs.existsSync(`/proc/${pid}`))).toEqual([]);
  };
  await leak();
  const [descriptors, threads] = [count('fd'), count('task')];
  for (let round = 0; round < 5; round++) await leak();
  expect(mailboxesOf('self')).toEqual([]);
  expect(count('fd')).toBeLessThanOrEqual(descriptors);
  await expect.poll(() => count('task'), { timeout: 30_000 }).toBeLessThanOrEqual(threads);
});

test.for([
  ['is killed', 'SIGKILL'],
  ['calls exit', 'exit'],
  ['runs out of work', 'end'],
] as const)('no child or segment remains when the test process %s', async ([, how]) => {
  const parent = spawn(process.execPath, ['--import', 'tsx', join(FIXTURES_DIR, 'parent.ts')], {
    env: { ...process.env, ...environmentFor('host') },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void parent.kill('SIGKILL'));
  const exited = once(parent, 'exit');
  const pids = JSON.parse(String((await once(parent.stdout, 'data'))[0])) as number[];
  expect(pids.flatMap(mailboxesOf)).toHaveLength(3);

  if (how === 'SIGKILL') parent.kill(how);
  else parent.stdin.write(how);
  expect(await exited).toEqual(how === 'SIGKILL' ? [null, how] : [0, null]);
  const running = () => pids.filter((pid) => /State:\t[^Z]/.test(read(pid, 'status')));
  await expect.poll(running, { timeout: 30_000 }).toEqual([]);
  expect(pids.flatMap(mailboxesOf)).toEqual([]);
});
