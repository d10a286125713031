/** Which command becomes the host. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createRig, sessionBackend } from 'stuntrig';
import { describeHost } from '../../../harness/backends/session/real/host-command.ts';
import { needs } from '../../support/prerequisites.ts';
import { fixture } from './real.ts';
import { PLAN } from './talk.ts';

beforeEach(({ skip }) => needs(skip, 'posix'));

afterEach(() => void vi.unstubAllEnvs());

test('STUNTRIG_SESSION_HOST is a shell command line', async () => {
  vi.stubEnv('STUNTRIG_SESSION_HOST', ` "${process.execPath}" "${fixture('host.mjs')}" `);
  await using rig = createRig({ mode: 'hardware' });
  const { api } = await rig.use(sessionBackend);
  const runtime = await api.start(PLAN);
  expect((await api.invoke(runtime, { input: 1 })).output).toHaveProperty(
    'payload.request.input',
    1,
  );
  await api.stop(runtime);
});

test.for(['script', 'alias'] as const)('%s skips on a host of your own', async (control) => {
  vi.stubEnv('STUNTRIG_SESSION_HOST', 'my-host');
  const skip = vi.fn();
  await using rig = createRig({ mode: 'hardware', skip });
  const sessions = await rig.use(sessionBackend);
  expect(() => sessions[control]('a', 'b')).toThrow('needs the fake');
  expect(skip).toHaveBeenCalledOnce();
});

test('a host is described without being run', () => {
  expect(describeHost(undefined)).toContain("the example's adapter");
  expect(describeHost('sh -c "exit 1"')).toBe('sh -c "exit 1"');
  expect(describeHost('KEY=1 $HOST')).toBe('KEY=1 $HOST');
  expect(() => describeHost('no-such-host -v')).toThrow(/no program no-such-host\. Set STUNTRIG_/);
  expect(() => describeHost('node "adapter.js')).toThrow('cannot parse');
});
