import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { needs } from '../../support/prerequisites.ts';
import { freshEnv } from '../../hardware/support.ts';

function differential(args: string[], env?: Record<string, string>) {
  const main = join(PACKAGE_DIR, 'dist', 'cli', 'main.js');
  return spawnSync(process.execPath, [main, 'differential', ...args], {
    env: freshEnv(env),
    encoding: 'utf8',
  });
}

test.skipIf(process.platform === 'win32')('a backend is named in any case and number', () => {
  const { status, stdout } = differential([' Session', '--sequences', '1', '--seed=4']);
  expect(stdout).toContain('sessions: the sides agree on 1 sequence from seed 4');
  expect(status).toBe(0);
});

test.skipIf(process.platform === 'win32')('a disagreement is printed, and fails it', () => {
  const { status, stdout } = differential(['sessions', '--steps', '1'], {
    STUNTRIG_SESSION_HOST: 'exit 1',
  });
  expect(stdout).toContain('disagreement: the sides of sessions differ in start');
  expect(status).toBe(1);
});

test('a real side that is missing is named, and is no agreement', ({ skip }) => {
  needs(skip, 'linux');
  const { status, stdout, stderr } = differential(['transfer'], { STUNTRIG_NIXL: '/no/such.so' });
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toContain('STUNTRIG_NIXL');
});

test.for([
  [['nixl'], 'There are: transfer, chips, processes, sessions, files, threads, webgpu.'],
  [['--sequences', '0'], 'must be a whole number from 1 up'],
  [['--seed', 'x'], 'must be a whole number'],
] as const)('%j is refused', ([args, message]) => {
  const { status, stderr } = differential([...args]);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
});
