/** The built command and the host binding. They run only inside the sandbox. */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { runSandboxed, type SweepDecoy } from 'stuntrig';
import { beforeEach, expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { ENGINE, realProcesses } from '../backends/processes/support.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';

const MAIN = join(PACKAGE_DIR, 'dist', 'cli', 'main.js');
const RULE = ['--root', '/srv/e2e', '--marker', 'llama-server'];
const LEFTOVER = { name: 'leftover', argv: ENGINE };

beforeEach(({ skip }) => needs(skip, 'addon', realProcesses));

function inSandbox(command: string[], decoys: SweepDecoy[] = [LEFTOVER], cwd?: string) {
  const scenario = { decoys, recycle: decoys[0]!.name, limits: { timeMs: 50_000 } };
  return runSandboxed({ scenario, command, cwd });
}

const reclaim = (flags: string[], decoys?: SweepDecoy[]) =>
  inSandbox([process.execPath, MAIN, 'reclaim', ...flags], decoys);

test('it ends real leftovers of every kind, and no near miss', async () => {
  const { exit, output, signals, survivors } = await reclaim(
    [...RULE, '--grace', '1s', '--kill-wait', '40s', '--json'],
    [
      LEFTOVER,
      { name: 'stubborn', argv: ENGINE, ignoresTerm: true },
      { name: 'stopped', argv: ENGINE, stopped: true },
      { name: 'headless', argv: ENGINE, mainThreadGone: true },
      { name: 'unreaped', argv: ['llama-server', 'a\nb', '--model=/srv/e2e/m'], staysZombie: true },
      { name: 'zombie', argv: ENGINE, zombie: true },
      { name: 'hand-run', argv: ['llama-server', '--model', '/srv/e2e-shared-models/m'] },
    ],
  );
  expect(JSON.parse(output)).toMatchObject({ version: 1, ended: 5, surviving: 0 });
  expect(signals['stubborn']).toEqual(['SIGTERM', 'SIGKILL']);
  expect([exit, survivors, signals['hand-run']]).toEqual([0, ['hand-run'], undefined]);
});

test('a process that it may not signal is not counted, and fails the command', async () => {
  const { exit, output } = await reclaim(RULE, [{ ...LEFTOVER, otherUser: true }]);
  expect(output).toMatch(
    /denied.*EPERM.*llama-server --port 1\n1 process selected, 0 ended, 1 surviving/,
  );
  expect(exit).toBe(1);
});

test('a dry run signals nothing, and does not select the shell that runs it', async () => {
  const script = `"$0" "$1" reclaim ${RULE.join(' ')} --dry-run --report-holders; exit $?`;
  const { exit, output, signals } = await inSandbox(['sh', '-c', script, process.execPath, MAIN]);
  expect(output).toContain('Dry run: 1 process selected, none signalled.');
  expect(output).toContain('device memory');
  expect([exit, signals]).toEqual([0, {}]);
});

test("it spares the engine of a job that holds a device's lock, until that job is dead", async () => {
  const job = `
    const { spawn } = require('node:child_process');
    import(${JSON.stringify(join(PACKAGE_DIR, 'dist', 'hardware', 'pool', 'locks.js'))}).then(({ tryLock }) => {
      tryLock('/tmp', [{ device: 3, card: [], exclusive: ['device-3'], shared: [] }]);
      spawn('sleep', ['600'], { argv0: '/srv/e2e/' + process.env.ENGINE, stdio: 'ignore' })
        .on('spawn', () => console.log(process.pid));
    });`;
  const script = `
    export STUNTRIG_LOCK_DIR=/tmp ENGINE=llama-server
    read -r job < <("$0" -e "$2")
    "$0" "$1" reclaim ${RULE.join(' ')}
    kill -KILL "$job"
    tail --pid="$job" -s 0.01 -f /dev/null
    "$0" "$1" reclaim ${RULE.join(' ')}`;
  const { output } = await inSandbox(['bash', '-c', script, process.execPath, MAIN, job]);
  expect(output).toMatch(
    /spared +its job holds device 3 +\S+ 600\n[^]*2 processes selected, 1 ended/,
  );
  expect(output).toMatch(/ 600\n1 process selected, 1 ended, 0 surviving.\n$/);
});

test.for([
  [['--root', '/srv/e2e'], 'there are no defaults'],
  [[...RULE, '--root', ''], 'Is a variable unset?'],
  [[...RULE, '--grace', '5'], 'a time with its unit'],
] as const)('%j is bad usage, and signals nothing', async ([flags, message]) => {
  const { exit, output, signals } = await reclaim([...flags]);
  expect(output).toContain(message);
  expect([exit, signals]).toEqual([2, {}]);
});

test('without the addon it fails with the remedy', async () => {
  const copy = scratchDir();
  for (const part of ['dist', 'package.json']) {
    cpSync(join(PACKAGE_DIR, part), join(copy, part), { recursive: true });
  }
  const command = [process.execPath, 'dist/cli/main.js', 'reclaim', ...RULE];
  const { exit, output, signals } = await inSandbox(command, undefined, copy);
  expect(output).toMatch(/pidfds.*npx stuntrig build/);
  expect([exit, signals]).toEqual([1, {}]);
});
