import { describe } from 'vitest';
import { expect } from 'stuntrig/vitest';
import { errorOf, failure, PLAN, WAS_STOPPED } from '../../backends/session/talk.ts';
import { test } from './fixture.ts';

const MIB = 1024 * 1024;
const ENVELOPE =
  '{"operation":"invoke","outcome":{"status":"succeeded","output":{"status":"succeeded","output":""}}}';

describe('the limit of a reply', () => {
  test('is 32 MiB for the whole line, and evicts the host', async ({ sessions }) => {
    const { api } = sessions;
    const output = `é${'x'.repeat(32 * MIB - ENVELOPE.length - 2)}`;
    sessions.script({ output }, { output: `${output}x` });
    const runtime = await api.start(PLAN);
    expect((await api.invoke(runtime, { input: 'fits' })).status).toBe('succeeded');
    const [error, next] = await Promise.all([
      errorOf(api.invoke(runtime, { input: 'one byte more' })),
      failure(api.invoke(runtime, { input: 'queued' })),
    ]);
    expect(error.message).toContain(
      '(protocol_error): the reply is longer than the limit of 32 MiB',
    );
    expect([next, sessions.runningHosts()]).toEqual(['host_unavailable', 0]);
    expect(await api.stop(runtime)).toEqual(WAS_STOPPED);
  });

  test('counts the history, which keeps the turn that passed it', async ({ sessions: { api } }) => {
    for (const input of ['x'.repeat(17 * MIB), 'short']) {
      const runtime = await api.start({ ...PLAN, runtimeId: 'long' });
      expect(await failure(api.invoke(runtime, { input }))).toBe('protocol_error');
      await api.stop(runtime);
    }
  });
});
