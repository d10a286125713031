/**
 * A deadline is cut short only for a request that is never answered, so no test depends on the
 * machine's speed.
 */
import { describe } from 'vitest';
import { InjectedFault, SessionError } from 'stuntrig';
import { expect } from 'stuntrig/vitest';
import {
  CRASHED,
  failure,
  inputsOf,
  PLAN,
  STOPPED,
  WAS_STOPPED,
} from '../../backends/session/talk.ts';
import { test } from './fixture.ts';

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
