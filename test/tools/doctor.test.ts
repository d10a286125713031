import { join } from 'node:path';
import { expect } from 'vitest';
import type { Diagnosis } from '../../harness/tools/doctor/examine.ts';
import { stuntrig, test } from '../hardware/support.ts';

function doctor(env: Record<string, string>, ...backends: string[]) {
  const { status, stdout } = stuntrig(['doctor', '--json', ...backends], env);
  return { status, ...(JSON.parse(stdout) as Diagnosis) };
}

test('fake mode runs whatever hardware lacks, and says what that is', ({ dir }) => {
  const env = { STUNTRIG_NIXL: join(dir, 'none.so'), STUNTRIG_COLOUR: '1' };
  const { status, stdout } = stuntrig(['doctor'], env);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Mode: fake\n\ntransfer \(fake\): ready, though not for hardware\n/);
  expect(stdout).toMatch(/missing +NIXL +STUNTRIG_NIXL is .*`npx stuntrig setup`/);
  expect(stdout.match(/^\w+(?= \(fake\))/gm)).toEqual([
    'transfer',
    'chips',
    'processes',
    'sessions',
    'files',
    'threads',
    'webgpu',
  ]);
  expect(stdout).toContain("STUNTRIG_COLOUR is set, and is not one of stuntrig's settings.");
});

test('only a backend whose own mode cannot run fails it', ({ dir }) => {
  const env = { STUNTRIG_NIXL: join(dir, 'none.so'), STUNTRIG_SESSION_HOST: 'sh host.sh' };
  const failed = doctor({ ...env, STUNTRIG_MODE: 'hardware' }, 'Transfer', 'sessions');
  expect(failed).toMatchObject({ status: 1, ok: false, backends: [{ ok: false }, { ok: true }] });
  expect(failed.backends[0]!.parts.slice(2)).toMatchObject([
    { part: 'NIXL', status: 'missing', command: 'npx stuntrig setup' },
    { part: 'UCX', status: 'untried' },
  ]);
  expect(
    doctor({ ...env, STUNTRIG_MODE: 'sessions=hardware' }, 'transfer', 'sessions'),
  ).toMatchObject({
    status: 0,
    backends: [{ mode: 'fake' }, { mode: 'hardware' }],
  });
});

test('a bad setting is still JSON, and an unknown backend is bad usage', () => {
  expect(doctor({ STUNTRIG_DEVICES: '4-2' })).toMatchObject({
    status: 1,
    ok: false,
    error: expect.stringContaining('STUNTRIG_DEVICES is "4-2"'),
  });
  expect(stuntrig(['doctor', 'gpu']).status).toBe(2);
});
