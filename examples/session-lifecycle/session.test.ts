import { checkMutants, type SessionStandIn } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { ADAPTER, TRANSCRIPT } from './mutants.ts';
import { aliasResumes, PLAN } from './scenarios.ts';
import { Session, SessionCancelled, SessionRefused } from './session.ts';

test.afterEach(({ sessions }) => {
  expect(sessions.runningHosts()).toBe(0);
});

function stops(sessions: SessionStandIn): string[] {
  return sessions.calls('stop').map((call) => call.status);
}

test('turns share one runtime, which `await using` stops', async ({ sessions }) => {
  {
    await using session = await Session.open(sessions.api, PLAN);
    await session.invoke('one');
    await session.invoke('two');
    const contents = session.messages.map((it) => it.content);
    expect(contents).toEqual(['one', 'echo: one', 'two', 'echo: two']);
  }
  expect(sessions.calls().map((it) => it.op)).toEqual(['start', 'invoke', 'invoke', 'stop']);
});

test("stream yields the turn's messages, then its result", async ({ sessions }) => {
  await using session = await Session.open(sessions.api, PLAN);
  await session.invoke('earlier');
  const items: unknown[] = [];
  for await (const item of session.stream('hi')) items.push(item);
  expect(items).toMatchObject([
    { type: 'message', message: { role: 'user', content: 'hi' } },
    { type: 'message', message: { role: 'assistant', content: 'echo: hi' } },
    { type: 'result', result: { status: 'succeeded' } },
  ]);
});

test('a turn in flight shuts out another turn and a stop', async ({ sessions }) => {
  await using session = await Session.open(sessions.api, PLAN);
  const invoke = sessions.hold('invoke');
  const turn = session.invoke('one');
  await expect(session.invoke('two')).rejects.toThrow(SessionRefused);
  await expect(session.stop()).rejects.toThrow(SessionRefused);
  invoke.resume();
  await turn;
});

test('cancel rejects the turn at once, and stops only after it', async ({ rig, sessions }) => {
  const session = await Session.open(sessions.api, PLAN);
  const reply = sessions.hold('invoke', { when: 'after' });
  const turn = session.invoke('one');
  await reply.reached;
  const cancels = [session.cancel(), session.cancel()];
  await expect(turn).rejects.toThrow(SessionCancelled);
  await rig.idle();
  expect(stops(sessions)).toEqual([]);
  reply.resume();
  await Promise.all(cancels);
  expect([session.status, session.messages]).toEqual(['cancelled', []]);
  expect(stops(sessions)).toEqual(['returned']);
});

test('no turn starts during a stop, or after it', async ({ sessions }) => {
  const session = await Session.open(sessions.api, PLAN);
  const stopping = session.stop();
  await expect(session.invoke('during')).rejects.toThrow('The session is closing.');
  await stopping;
  await expect(session.invoke('after')).rejects.toThrow('The session is stopped.');
  await Promise.all([session.stop(), session.cancel()]);
  expect(stops(sessions)).toEqual(['returned']);
});

test('a cancel whose stop fails can be tried again', async ({ sessions }) => {
  const session = await Session.open(sessions.api, PLAN);
  sessions.fail('stop', { fault: 'refused' });
  await expect(session.cancel()).rejects.toMatchObject({ code: 'stop_refused' });
  expect(session.status).toBe('failed');
  await session.cancel();
  expect(session.status).toBe('cancelled');
});

test('a failed result leaves the session active; a crash fails it', async ({ sessions }) => {
  const session = await Session.open(sessions.api, PLAN);
  sessions.fail('invoke', { fault: 'failedResult' });
  expect((await session.invoke('one')).status).toBe('failed');
  sessions.fail('invoke', { fault: 'crashes' });
  await expect(session.invoke('two')).rejects.toMatchObject({ code: 'host_crashed' });
  await expect(session.invoke('three')).rejects.toThrow('The session is failed.');
  await session.stop();
  expect(session.status).toBe('stopped');
});

test('a turn that hangs times out after an hour', async ({ sessions, clock }) => {
  await using session = await Session.open(sessions.api, PLAN);
  sessions.fail('invoke', { fault: 'hangs' });
  const turn = session.invoke('one').catch((error: unknown) => error);
  await clock.advance(3_602_000);
  expect(await turn).toMatchObject({ code: 'host_timeout' });
});

test('a one-shot run stops, even if the first stop is refused', async ({ sessions }) => {
  sessions.fail('stop', { fault: 'refused' });
  const { output } = await Session.run(sessions.api, PLAN, 'hi');
  expect(output).toMatchObject({ response: 'echo: hi' });
  expect(stops(sessions)).toEqual(['threw', 'returned']);
});

test("a one-shot run reports the turn's error before the cleanup's", async ({ sessions }) => {
  sessions.fail('stop', { times: 2 });
  await expect(Session.run(sessions.api, PLAN, 'hi')).rejects.toMatchObject({ op: 'stop' });
  sessions.fail('invoke');
  await expect(Session.run(sessions.api, PLAN, 'hi')).rejects.toMatchObject({ op: 'invoke' });
});

test('an abort during a turn cancels the session', async ({ rig, sessions }) => {
  const session = await Session.open(sessions.api, PLAN);
  const controller = new AbortController();
  const turn = session.invoke('one', { signal: controller.signal });
  controller.abort(new Error('too slow'));
  await expect(turn).rejects.toThrow('too slow');
  await rig.idle();
  expect(session.status).toBe('cancelled');
});

test('a start that finishes after an abort is stopped', async ({ rig, sessions }) => {
  const start = sessions.hold('start', { when: 'after' });
  const controller = new AbortController();
  const opening = Session.open(sessions.api, PLAN, { signal: controller.signal });
  await start.reached;
  controller.abort();
  await expect(opening).rejects.toMatchObject({ name: 'AbortError' });
  start.resume();
  await rig.idle();
  expect(stops(sessions)).toEqual(['returned']);
});

test('a signal that is aborted already starts nothing', async ({ sessions }) => {
  const signal = AbortSignal.abort(new Error('gone'));
  await expect(Session.run(sessions.api, PLAN, 'hi', { signal })).rejects.toThrow('gone');
  expect(sessions.calls()).toEqual([]);
});

test('a resumed alias keeps its history', ({ rig }) => aliasResumes(undefined, rig));

test("a plain test catches the transcript's mutant", async ({ skip }) => {
  expect(await checkMutants({ ...TRANSCRIPT, skip })).toHaveLength(1);
});

test("a plain test catches the adapter's mutant", async ({ skip }) => {
  expect(await checkMutants({ ...ADAPTER, skip })).toHaveLength(1);
});
