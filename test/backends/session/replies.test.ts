/** What the client makes of hosts that really misbehave. */
import { describe, expect } from 'vitest';
import { fixture, planFor, test } from './real.ts';
import { CRASHED, errorOf, failure, PLAN, STOPPED, WAS_STOPPED } from './talk.ts';

const TURN = { input: 'hi' };
const line = (outcome: object, operation = 'invoke') =>
  `${JSON.stringify({ operation, outcome })}\n`;

describe('a broken reply', () => {
  const error = { stage: 'stop', code: 'c', message: 'm' };
  test.for([
    ['Loading model...\n', 'is not JSON (a host must log to stderr): "Loading model..."'],
    ['[1]\n', 'has no `outcome`'],
    [line({ status: 'succeeded' }, 'stop'), 'is not to the operation "invoke"'],
    [line({ status: 'ok' }), 'has a `status` other than'],
    [line({ status: 'failed' }), 'is a failure without an `error`'],
    [line({ status: 'failed', error }), 'of a `stage` other than "invoke"'],
  ])('%j is named, and its host evicted', async ([text, complaint], { sessions }) => {
    const runtime = await sessions.api.start(planFor('invoke', 'writes', text!));
    const { code, message } = await errorOf(sessions.api.invoke(runtime, TURN));
    expect([code, sessions.runningHosts()]).toEqual(['protocol_error', 0]);
    expect(message).toContain(complaint);
    expect(message).toMatch(/The end of the host's stderr:\nabout to misbehave at invoke$/);
    expect(await sessions.api.stop(runtime)).toEqual(WAS_STOPPED);
  });

  test('an endless line is refused at the limit', async ({ sessions }) => {
    sessions.setDeadlines({ graceMs: 10 });
    const { code, message } = await errorOf(sessions.api.start(planFor('start', 'floods')));
    expect([code, sessions.runningHosts()]).toEqual(['protocol_error', 0]);
    expect(message).toMatch(/longer than the limit of 32 MiB[^]*about to misbehave/);
  });

  test('a second reply is not taken for the next answer', async ({ sessions: { api } }) => {
    const runtime = await api.start(planFor('invoke', 'repliesTwice'));
    await api.invoke(runtime, TURN);
    await expect(api.invoke(runtime, TURN)).rejects.toThrow(/protocol_error.*answers nothing/);
    await api.stop(runtime);
  });
});

describe('a missing reply', () => {
  test('an exit gives its status and the last 16 KiB of stderr', async ({ sessions: { api } }) => {
    const runtime = await api.start(planFor('invoke', 'exits'));
    const { message, stderr } = await errorOf(api.invoke(runtime, TURN));
    expect(message).toMatch(/^invoke failed \(host_crashed\): the host exited with status 3\n/);
    expect(message).toMatch(/…é{1900,2000}the last\uFFFD words$/);
    expect(stderr.startsWith('é')).toBe(true);
    expect(16 * 1024 - Buffer.byteLength(stderr)).toBeOneOf([0, 1]);
    expect(await api.stop(runtime)).toEqual(CRASHED);
  });

  test.for([
    ['start', 'closesStdin', 'closed its stdin'],
    ['invoke', 'closesStdout', 'closed its stdout'],
  ])('a host that at %s %s counts as crashed', async ([at, how, reason], { sessions }) => {
    sessions.setDeadlines({ graceMs: 10 });
    const runtime = await sessions.api.start(planFor(at!, how!));
    await expect(sessions.api.invoke(runtime, TURN)).rejects.toThrow(
      `(host_crashed): the host ${reason}`,
    );
    expect(sessions.runningHosts()).toBe(1);
    expect(await sessions.api.stop(runtime)).toEqual(CRASHED);
  });

  test.for(['hangs', 'repliesAtEnd'])('a host that %s times out', async (how, { sessions }) => {
    const { api } = sessions;
    const runtime = await api.start(planFor('invoke', how));
    sessions.setDeadlines({ invokeMs: 20, graceMs: 200 });
    const turns = [errorOf(api.invoke(runtime, TURN)), errorOf(api.invoke(runtime, TURN))];
    const [first, queued] = await Promise.all(turns);
    expect(first!.message).toContain('(host_timeout): the host did not reply within 20 ms');
    expect([queued!.code, sessions.runningHosts()]).toEqual(['host_unavailable', 0]);
    await api.stop(runtime);
  });

  test.for([
    [['/no/such/host'], /could not be started \(spawn \/no\/such\/host ENOENT\)/],
    ['no-such-host --serve', /exited with status 127[^]*no-such-host.*not found/],
  ] as const)('the command %j is named', async ([command, message], { sessions }) => {
    await expect(sessions.api.start({ ...PLAN, command })).rejects.toThrow(message);
    expect(sessions.runningHosts()).toBe(0);
  });
});

describe('a good reply', () => {
  test.for(['repliesLikeWindows', 'repliesAndExits'])(
    'is read from a host that %s',
    async (how, { sessions: { api } }) => {
      const runtime = await api.start(planFor('invoke', how));
      const request = { input: 'né 🚀', context: { user: 1 } };
      expect((await api.invoke(runtime, request)).output).toMatchObject({
        payload: { request, runtime_context: { runtime_id: runtime.id } },
      });
      await api.stop(runtime);
    },
  );

  test('may come from a shell script', async ({ sessions: { api } }) => {
    const output = { failed: true, error: { code: 'quota' } };
    const replies = ['start', 'invoke', 'stop'].map((op) =>
      line({ status: 'succeeded', output }, op),
    );
    const command = replies.map((it) => `read -r _; echo '${it}'`).join('; ');
    const runtime = await api.start({ ...PLAN, command });
    expect(await api.invoke(runtime, TURN)).toMatchObject({
      status: 'failed',
      error: output.error,
    });
    expect(await api.stop(runtime)).toEqual(STOPPED);
  });

  test("keeps the host's own error whole", async ({ sessions: { api } }) => {
    const error = { code: 'busy', retryable: true, metadata: { afterMs: 5 } };
    const reply = line({
      status: 'failed',
      error: { ...error, stage: 'invoke', message: 'later' },
    });
    const runtime = await api.start(planFor('invoke', 'writes', reply));
    const thrown = await errorOf(api.invoke(runtime, TURN));
    expect(thrown).toMatchObject({ ...error, op: 'invoke' });
    expect(thrown.message).toContain('invoke failed (busy): later');
    expect(await api.stop(runtime)).toEqual(STOPPED);
  });
});

describe("NVIDIA's host library gives the codes that the fault `failed` stages", () => {
  const throwsIn = (op: string) => ({
    ...PLAN,
    command: [process.execPath, fixture('throwing-adapter.mjs'), op],
  });

  test('in a start', async ({ sessions }) => {
    expect(await failure(sessions.api.start(throwsIn('start')))).toBe(
      'lifecycle_adapter_start_failed',
    );
    expect(sessions.runningHosts()).toBe(0);
  });

  test('in a stop', async ({ sessions: { api } }) => {
    const runtime = await api.start(throwsIn('stop'));
    expect(await failure(api.stop(runtime))).toBe('lifecycle_adapter_stop_failed');
    expect(await api.stop(runtime)).toEqual(WAS_STOPPED);
  });
});
