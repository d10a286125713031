/** A child's output closes with its last holder: on both sides, and for real programs too. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { needs } from '../../support/prerequisites.ts';

/** The child has exited or is about to. `closesFirst` says that no wait for `close` can hang. */
async function eventsOf(child: ChildProcess, closesFirst: boolean, endGrandchild: () => void) {
  const events: string[] = [];
  const closed = once(child, 'close').then(() => events.push('close'));
  child.stdout!.resume();
  await once(child, 'exit');
  events.push('exit');
  await (closesFirst ? closed : sleep(50));
  events.push('the grandchild ends');
  endGrandchild();
  await closed;
  return events;
}

describe.for([
  { redirectsOutput: false, events: ['exit', 'the grandchild ends', 'close'] },
  { redirectsOutput: true, events: ['exit', 'close', 'the grandchild ends'] },
])('a grandchild with redirectsOutput: $redirectsOutput', ({ redirectsOutput, events }) => {
  test('in the table', async ({ processes }) => {
    processes.intercept();
    const children = [{ argv: ['between'], redirectsOutput, children: [{ argv: ['last'] }] }];
    processes.onSpawn(() => ({ exitCode: 0, children }));
    const child = spawn('/no/such/shell');
    const [between] = processes.find(child.pid!)!.children;
    processes.exit(between!);
    const end = () => processes.exit(between!.children[0]!);
    expect(await eventsOf(child, redirectsOutput, end)).toEqual(events);
  });

  test('of a real shell', async ({ skip }) => {
    needs(skip, 'linux');
    const script = `sleep 30 ${redirectsOutput ? '>/dev/null 2>&1' : ''} &`;
    // Its group is its own, and has nobody in it but the grandchild.
    const child = spawn('sh', ['-c', script], { detached: true });
    const end = () => process.kill(-child.pid!);
    expect(await eventsOf(child, redirectsOutput, end)).toEqual(events);
  });
});
