/** `stuntrig sweep`, as typed. */
import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { shellWord } from '../../harness/support/shell.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { bash, STUNTRIG, test, worker } from './sweep-support.ts';

function type(line: string) {
  const cwd = scratchDir();
  writeFiles(cwd, {
    'my scenario.json': JSON.stringify(worker()),
    'wrong.json': JSON.stringify(worker({ parent: 'nobody' })),
  });
  const npx = `npx() { shift; ${STUNTRIG.map(shellWord).join(' ')} "$@"; }`;
  const env = { ...process.env, STUNTRIG_STRICT: '' };
  return spawnSync('bash', ['-c', `${npx}; ${line}`], { cwd, env, encoding: 'utf8' });
}

const sweeping = (program: string[], flags = '') =>
  type(
    `npx stuntrig sweep --scenario 'my scenario.json' ${flags} -- ${program.map(shellWord).join(' ')}`,
  );

test('a hit exits with 1, and the printed command repeats that point alone', () => {
  const { status, stdout } = sweeping(bash(`echo 'it'\\''s \x1B[2J'\nsleep 1; kill {worker}`));
  expect(status).toBe(1);
  expect(stdout).toMatch(/^ +2 +kill\(\{worker\}, SIGTERM\) +SIGTERM \(stale\)$/m);
  expect(stdout).toContain('hit at 2 of 2 points');

  const again = type(/^Repeat point 1: (.*)$/m.exec(stdout)![1]!);
  expect(again.stdout).toMatch(/\| it's \\u001b\[2J[^]*1 +sleep +SIGTERM[^]*hit at 1 of 1 point\./);
  expect(stdout + again.stdout).not.toContain('\x1B');
  expect(again.status).toBe(1);
});

test('--strict tries near misses, and the printed command repeats the hit', () => {
  const program = bash('grep -q work /proc/{worker}/cmdline && kill {worker}');
  expect(sweeping(program).stdout).not.toContain('(stale)');
  const { stdout } = sweeping(program, '--strict');
  const row = /SIGTERM \(stale\) +as tail -f \/var\/log\/worker\.log$/m;
  expect(stdout).toMatch(row);
  expect(type(/^Repeat point 1: (.*)$/m.exec(stdout)![1]!).stdout).toMatch(row);
});

test("--json prints the points and none of the program's output", () => {
  const { status, stdout } = sweeping(bash('cat /proc/{worker}/comm'), '--json');
  expect(JSON.parse(stdout).points).toMatchObject([
    { call: 'open(/proc/{worker}/comm)', reached: true, hit: null, signal: null },
  ]);
  expect(status).toBe(0);
});

test('a sweep that reaches no point exits with 2, and still prints JSON', () => {
  const { status, stdout, stderr } = sweeping(bash('echo usage; exit 64'), '--json');
  expect(stderr).toMatch(/No point was reached.*ended with 64[^]*\| usage/);
  expect([status, JSON.parse(stdout).points]).toEqual([2, []]);
});

test.for([
  ['-- true', '--scenario FILE is missing'],
  ["--scenario 'my scenario.json'", 'no program follows'],
  ["--scenario 'my scenario.json' --jobs 0 -- true", '--jobs is "0"'],
  ["--scenario 'my scenario.json' -- ./absent", 'Cannot run ./absent: No such file'],
  ["--scenario 'my scenario.json' --point sleep -- true", 'this run never made the call'],
  ['--scenario absent.json -- true', 'absent.json: ENOENT'],
  ['--scenario wrong.json -- true', "wrong.json: decoys[0].parent is 'nobody'"],
])('%s exits with 2', ([args, message]) => {
  const { status, stderr } = type(`npx stuntrig sweep ${args}`);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
});
