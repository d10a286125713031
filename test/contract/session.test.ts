/**
 * What the fake and a real host must agree on. A deadline is cut short only for a request that is
 * never answered, so no test depends on the machine's speed.
 */
import { describe } from 'vitest';
import { InjectedFault, SessionError } from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import {
  CRASHED,
  failure,
  inputsOf,
  PLAN,
  STOPPED,
  WAS_STOPPED,
} from '../backends/session/talk.ts';

const test = base.extend<{ noHostIsLeft: undefined }>({
  noHostIsLeft: [
    async ({ sessions }, use) => {
      await use(undefined);
      expect.soft(sessions.runningHosts()).toBe(0);
    },
    { auto: true },
  ],
});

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

describe('deadlines', () => {
  test.for([
    ['start', 90_000],
    ['invoke', 3_600_000],
    ['stop', 10_000],
  ] as const)('a hung %s has its time, then 2 s before KILL', async (row, { sessions, clock }) => {
    const [op, limitMs] = row;
    const { api } = sessions;
    sessions.fail(op, { fault: 'hangs' });
    const outcome = failure(
      api.start(PLAN).then(async (runtime) => {
        await api.invoke(runtime, { input: 'a' }).finally(() => api.stop(runtime));
      }),
    );
    await clock.advance(limitMs + 1999);
    expect([sessions.calls(op)[0]!.status, sessions.runningHosts()]).toEqual(['pending', 1]);
    await clock.advance(1);
    expect([sessions.calls(op)[0]!.status, sessions.runningHosts()]).toEqual(['threw', 0]);
    expect(await outcome).toBe('host_timeout');
  });

  test('the rig is idle only once the host has answered', async ({ rig, sessions }) => {
    const { api } = sessions;
    sessions.script({ throws: 'boom' });
    const done = api.start(PLAN).then(async (runtime) => {
      await failure(api.invoke(runtime, { input: 'a' }));
      await api.stop(runtime);
    });
    await rig.idle();
    expect(sessions.calls().map((it) => it.status)).toEqual(['returned', 'threw', 'returned']);
    await done;
  });
});

describe('faults', () => {
  test.for([
    ['failed', 'lifecycle_adapter_start_failed'],
    ['crashes', 'host_crashed'],
    ['closesStdin', 'host_crashed'],
    ['brokenLine', 'protocol_error'],
    ['hangs', 'host_timeout'],
    ['late', 'host_timeout'],
  ] as const)('start:%s gives %s, and leaves no host', async ([fault, code], { sessions }) => {
    sessions.setDeadlines({ graceMs: 10, startMs: code === 'host_timeout' ? 10 : undefined });
    sessions.fail('start', { fault });
    expect(await failure(sessions.api.start(PLAN))).toBe(code);
  });

  test.for([
    ['crashes', 'host_crashed', 0, 'host_crashed', CRASHED, []],
    ['closesStdin', 'host_crashed', 1, 'host_crashed', CRASHED, []],
    ['brokenLine', 'protocol_error', 0, 'host_unavailable', WAS_STOPPED, ['a']],
    ['hangs', 'host_timeout', 0, 'host_unavailable', WAS_STOPPED, []],
    ['late', 'host_timeout', 0, 'host_unavailable', WAS_STOPPED, ['a']],
  ] as const)(
    'invoke:%s gives %s, and the queued turn does not get through',
    async ([fault, code, hosts, queuedCode, events, kept], { sessions }) => {
      const { api } = sessions;
      const runtime = await api.start(PLAN);
      sessions.setDeadlines({ graceMs: 10, invokeMs: code === 'host_timeout' ? 10 : undefined });
      sessions.fail('invoke', { fault });
      const turns = ['a', 'b'].map((input) => failure(api.invoke(runtime, { input })));
      expect(await Promise.all(turns)).toEqual([code, queuedCode]);
      expect(sessions.runningHosts()).toBe(hosts);
      expect(await api.stop(runtime)).toEqual(events);

      sessions.setDeadlines({ invokeMs: 60_000 });
      const resumed = await api.start({ ...PLAN, runtimeId: runtime.id });
      expect(inputsOf(await api.invoke(resumed, { input: 'c' }))).toEqual([...kept, 'c']);
      await api.stop(resumed);
    },
  );

  test.for([
    ['failed', 'lifecycle_adapter_stop_failed'],
    ['brokenLine', 'protocol_error'],
    ['hangs', 'host_timeout'],
    ['late', 'host_timeout'],
  ] as const)('stop:%s gives %s, and ends the host', async ([fault, code], { sessions }) => {
    const runtime = await sessions.api.start(PLAN);
    sessions.setDeadlines({ graceMs: 10, stopMs: code === 'host_timeout' ? 200 : undefined });
    sessions.fail('stop', { fault });
    expect(await failure(sessions.api.stop(runtime))).toBe(code);
    expect(sessions.runningHosts()).toBe(0);
    expect(await sessions.api.stop(runtime)).toEqual(WAS_STOPPED);
  });

  test.for(['crashes', 'closesStdin'] as const)('stop:%s succeeds', async (fault, { sessions }) => {
    const runtime = await sessions.api.start(PLAN);
    sessions.setDeadlines({ graceMs: 10 });
    sessions.fail('stop', { fault });
    expect(await sessions.api.stop(runtime)).toEqual(CRASHED);
  });

  test('a fault passes over a turn that is queued behind a crash', async ({ sessions }) => {
    const { api } = sessions;
    const [runtime, other] = await Promise.all([api.start(PLAN), api.start(PLAN)]);
    sessions.fail('invoke', { fault: 'crashes' });
    sessions.fail('invoke', { fault: 'brokenLine' });
    const turns = [runtime, runtime, other].map((it) => failure(api.invoke(it, { input: 'a' })));
    expect(await Promise.all(turns)).toEqual(['host_crashed', 'host_crashed', 'protocol_error']);
    await Promise.all([api.stop(runtime), api.stop(other)]);
  });

  test('a refused stop leaves the runtime working', async ({ sessions }) => {
    const { api } = sessions;
    const runtime = await api.start(PLAN);
    sessions.fail('stop', { fault: 'refused' });
    const error = await api.stop(runtime).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SessionError);
    expect(error).toMatchObject({ retryable: true, cause: expect.any(InjectedFault) });
    expect(inputsOf(await api.invoke(runtime, { input: 'a' }))).toEqual(['a']);
    expect(await api.stop(runtime)).toEqual(STOPPED);
  });

  test('a host that crashed while idle stops successfully', async ({ sessions }) => {
    const { api } = sessions;
    const [runtime, other] = await Promise.all([api.start(PLAN), api.start(PLAN)]);
    await sessions.crashHost(runtime);
    expect(await failure(api.invoke(runtime, { input: 'a' }))).toBe('host_crashed');
    expect(await api.stop(runtime)).toEqual(CRASHED);
    expect(await api.stop(other)).toEqual(STOPPED);
  });

  test.for(['hangs', 'late'] as const)(
    'a crash ends the wait of invoke:%s',
    async (fault, { sessions }) => {
      const runtime = await sessions.api.start(PLAN);
      sessions.fail('invoke', { fault });
      const turn = failure(sessions.api.invoke(runtime, { input: 'a' }));
      await sessions.crashHost(runtime);
      expect(await turn).toBe('host_crashed');
      expect(await sessions.api.stop(runtime)).toEqual(CRASHED);
    },
  );
});
