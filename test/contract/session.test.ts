/** What the fake and a real host must agree on. */
import { describe } from 'vitest';
import { expect } from 'stuntrig/vitest';
import { failure, inputsOf, PLAN, STOPPED, WAS_STOPPED } from '../backends/session/talk.ts';
import './session/faults.ts';
import './session/limits.ts';
import { test } from './session/fixture.ts';

describe('turns', () => {
  test('a runtime has one host, and its history grows', async ({ sessions }) => {
    const { api } = sessions;
    const runtime = await api.start(PLAN);
    expect(sessions.runningHosts()).toBe(1);
    await api.invoke(runtime, { input: 'one' });
    expect(await api.invoke(runtime, { input: 'two' })).toEqual({
      status: 'succeeded',
      output: {
        response: 'echo: two',
        messages: [
          { role: 'user', content: 'one' },
          { role: 'assistant', content: 'echo: one' },
          { role: 'user', content: 'two' },
          { role: 'assistant', content: 'echo: two' },
        ],
      },
    });
    expect(await api.stop(runtime)).toEqual(STOPPED);
  });

  test('any JSON value is an input, and text stays as it is', async ({ sessions: { api } }) => {
    const inputs = ['', 'a\nb\r\n\u2028\0\ud800 🚀', 'é'.repeat(300_000), null, 0, { a: [true] }];
    const runtime = await api.start(PLAN);
    for (const input of inputs) await api.invoke(runtime, { input });
    const last = await api.invoke(runtime, { input: [1, undefined, new Date(0)] });
    expect(inputsOf(last)).toEqual([...inputs, [1, null, '1970-01-01T00:00:00.000Z']]);
    expect(last.output).toMatchObject({ response: 'echo: [1,null,"1970-01-01T00:00:00.000Z"]' });
    await api.stop(runtime);
  });

  test('concurrent invokes are served in order', async ({ sessions: { api } }) => {
    const runtime = await api.start(PLAN);
    const results = await Promise.all([1, 2, 3].map((input) => api.invoke(runtime, { input })));
    expect(results.map(inputsOf)).toEqual([[1], [1, 2], [1, 2, 3]]);
    await api.stop(runtime);
  });

  test('a malformed argument is an error, and costs nothing', async ({ sessions: { api } }) => {
    await expect(api.start({ agentName: ' ' })).rejects.toThrow(/plan.agentName must be/);
    await expect(api.start({ ...PLAN, id: 'x' } as never)).rejects.toThrow(/no field "id"/);
    const runtime = await api.start(PLAN);
    await expect(api.invoke(runtime, 'hi' as never)).rejects.toThrow(/must be an object/);
    await expect(api.invoke(runtime, { input: undefined })).rejects.toThrow(/request.input/);
    await expect(api.invoke(runtime, { input: 1n })).rejects.toThrow(/written as JSON/);
    expect(inputsOf(await api.invoke(runtime, { input: 'ok' }))).toEqual(['ok']);
    await api.stop(runtime);
  });
});

describe('scripts', () => {
  test('replies come in order, and only text joins the history', async ({ sessions }) => {
    const { api } = sessions;
    sessions.script('hello', '', { output: { messages: [] } }, { output: 1, status: 'cancelled' });
    const runtime = await api.start(PLAN);
    const ask = (input) => api.invoke(runtime, { input });
    expect((await ask('a')).output).toMatchObject({ response: 'hello' });
    expect((await ask('b')).output).toMatchObject({ response: '' });
    expect(await ask('c')).toEqual({ status: 'succeeded', output: { messages: [] } });
    expect(await ask('d')).toEqual({ status: 'cancelled', output: 1 });
    expect(inputsOf(await ask('e'))).toEqual(['a', 'b', 'e']);
    await api.stop(runtime);
  });

  test("an adapter's own failure is a result, and the runtime goes on", async ({ sessions }) => {
    const { api } = sessions;
    const error = { code: 'rate_limited', message: 'slow down', retryable: true };
    sessions.script({ error });
    const runtime = await api.start(PLAN);
    const result = await api.invoke(runtime, { input: 'a' });
    expect(result).toEqual({ status: 'failed', output: null, error });
    sessions.fail('invoke', { fault: 'failedResult' });
    expect((await api.invoke(runtime, { input: 'b' })).status).toBe('failed');
    expect(inputsOf(await api.invoke(runtime, { input: 'c' }))).toEqual(['c']);
    await api.stop(runtime);
  });

  test.for(['script', 'fault'])(
    'an adapter that throws, by a %s, takes no more turns but stops',
    async (by, { sessions }) => {
      const { api } = sessions;
      if (by === 'script') sessions.script({ throws: 'boom' });
      else sessions.fail('invoke');
      const runtime = await api.start(PLAN);
      const ask = () => failure(api.invoke(runtime, { input: 'a' }));
      expect(await ask()).toBe('lifecycle_adapter_invoke_failed');
      expect(await ask()).toBe('lifecycle_runtime_failed');
      expect(await api.stop(runtime)).toEqual(STOPPED);
    },
  );
});

describe('history', () => {
  /** Starts a runtime, has one turn and stops it. Returns the inputs of the whole history. */
  async function visit(api, plan, input) {
    const runtime = await api.start({ ...PLAN, ...plan });
    const result = await api.invoke(runtime, { input });
    await api.stop(runtime);
    return inputsOf(result);
  }

  test('it is kept by runtime id, beyond a stop', async ({ sessions: { api } }) => {
    const [first, second] = await Promise.all([api.start(PLAN), api.start(PLAN)]);
    expect(first.id).not.toBe(second.id);
    await api.invoke(first, { input: 'a' });
    expect(inputsOf(await api.invoke(second, { input: 'b' }))).toEqual(['b']);
    await Promise.all([api.stop(first), api.stop(second)]);
    expect(await visit(api, { runtimeId: first.id }, 'c')).toEqual(['a', 'c']);
  });

  test('two live runtimes with one id share it', async ({ sessions: { api } }) => {
    const plan = { ...PLAN, runtimeId: '../any text/\0' };
    const runtime = await api.start(plan);
    await visit(api, plan, 'a');
    expect(inputsOf(await api.invoke(runtime, { input: 'b' }))).toEqual(['a', 'b']);
    await api.stop(runtime);
  });

  test('an alias resumes its target, through other aliases', async ({ sessions }) => {
    const { api } = sessions;
    sessions.alias('old', 'elsewhere');
    sessions.alias('old', 'new');
    sessions.alias('oldest', 'old');
    expect(() => sessions.alias('new', 'oldest')).toThrow('"new" would become an alias of itself');
    await visit(api, { runtimeId: 'new' }, 'a');
    expect(await visit(api, { runtimeId: 'oldest' }, 'b')).toEqual(['a', 'b']);
  });
});

describe('handles', () => {
  test('a handle is bound to its plan, and a swapped one is refused', async ({ rig, sessions }) => {
    const { api } = sessions;
    const plan = { agentName: 'mine', config: { extensions: { n: 1 } } };
    const runtime = await api.start(plan);
    plan.config.extensions.n = 2;
    expect(runtime.plan).toEqual({ agentName: 'mine', config: { extensions: { n: 1 } } });
    expect(() => Object.assign(runtime, { plan: PLAN })).toThrow(TypeError);
    rig.ledger.expect('foreign-handle');
    await expect(api.invoke({ ...runtime, plan: PLAN }, { input: 'a' })).rejects.toMatchObject({
      kind: 'foreign-handle',
    });
    await api.stop(runtime);
  });

  test('a second stop succeeds and says so', async ({ sessions: { api } }) => {
    const runtime = await api.start(PLAN);
    expect(await Promise.all([api.stop(runtime), api.stop(runtime)])).toEqual([
      STOPPED,
      WAS_STOPPED,
    ]);
    expect(await api.stop(runtime)).toEqual(WAS_STOPPED);
  });

  test('invoke after stop fails, and reaches the ledger', async ({ rig, sessions: { api } }) => {
    const runtime = await api.start(PLAN);
    const stopping = api.stop(runtime);
    rig.ledger.expect('use-after-release');
    expect(await failure(api.invoke(runtime, { input: 'during' }))).toBe('host_unavailable');
    await stopping;
    rig.ledger.expect('use-after-release');
    expect(await failure(api.invoke(runtime, { input: 'after' }))).toBe('host_unavailable');
  });

  test('stop during an invoke waits its turn, and reaches the ledger', async ({
    rig,
    sessions,
  }) => {
    const { api } = sessions;
    const runtime = await api.start(PLAN);
    const turn = api.invoke(runtime, { input: 'a' });
    rig.ledger.expect('release-in-use');
    expect(await api.stop(runtime)).toEqual(STOPPED);
    expect(inputsOf(await turn)).toEqual(['a']);
  });

  test('a start whose caller gave up has a host all the same', async ({ sessions }) => {
    const start = sessions.hold('start', { when: 'after' });
    const starting = sessions.api.start(PLAN);
    await start.reached;
    expect(sessions.runningHosts()).toBe(1);
    start.resume();
    await sessions.api.stop(await starting);
  });
});
