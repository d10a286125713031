import { readdirSync, readFileSync } from 'node:fs';
import { createRig, processesBackend } from 'stuntrig';
import { beforeEach, expect, test } from 'vitest';
import { loadAddon, locateBuilt } from '../../harness/hardware/addon.ts';
import { ENGINE, realProcesses } from '../backends/processes/support.ts';
import { needs } from '../support/prerequisites.ts';

beforeEach(({ skip }) => needs(skip, 'addon', realProcesses));

function descendants(pid = process.pid): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.map(Number).flatMap((child) => [child, ...descendants(child)]);
}

const innermostPid = (pid: number) =>
  Number(/^NSpid:.*\t(\d+)$/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]);

test('the bystander is a new real process on the very same number', async () => {
  await using rig = createRig({ mode: 'hardware' });
  const processes = await rig.use(processesBackend);
  const showing = (argv0: string) =>
    descendants().find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(argv0))!;
  const engine = processes.start(ENGINE);
  const outer = showing(ENGINE[0]!);
  const inner = innermostPid(outer);
  processes.recycle(engine);
  expect(showing('/usr/bin/bystander')).not.toBe(outer);
  expect(innermostPid(showing('/usr/bin/bystander'))).toBe(inner);
});

test('closing the rig leaves no process and no descriptor', async () => {
  const census = () => [descendants(), readdirSync('/proc/self/fd').length];
  const before = census();
  const rig = createRig({ mode: 'hardware' });
  const { start } = await rig.use(processesBackend);
  start({ argv: ENGINE, stopped: true, leads: 'session', children: [{ argv: ['worker'] }] });
  const started = descendants();
  await rig.close();
  expect(census()).toEqual(before);
  expect(readdirSync('/proc').filter((name) => started.includes(Number(name)))).toEqual([]);
});

test('the helper answers a malformed request, and goes on', () => {
  const link = new (loadAddon()['ProcessesLink'] as any)(locateBuilt('stuntrig-processes'));
  const ask = (text: string): string => link.ask(Buffer.from(`${text.replaceAll(' ', '\0')}\0`));
  for (const request of [
    'nonsense',
    'kill',
    'describe 99',
    'exit 1 0',
    'start 1 0',
    'start 1 0 0',
  ]) {
    expect(ask(request)).toMatch(/^-1000\n./);
  }
  expect(ask('signalPidfd 99 0')).toBe('-9\n');
  expect(ask('describe 1')).toBe('0\n1 0 0 ');
  link.close();
  expect(() => ask('describe 1')).toThrow('has closed');
});

test("a forged handle of the host's pidfds names nothing", () => {
  const pidfds = new (loadAddon()['Pidfds'] as any)();
  const own = pidfds.open(process.pid);
  expect([pidfds.signal(own, 0), pidfds.poll(own), pidfds.close(own)]).toEqual([0, 0, 0]);
  for (const forged of [own, 0, 3, -1, 1.5, 'x', undefined]) {
    expect([pidfds.signal(forged, 0), pidfds.poll(forged), pidfds.close(forged)]).toEqual([
      -9, -9, -9,
    ]);
  }
  expect(() => pidfds.open(2 ** 32 + 1)).toThrow('32-bit');
});
