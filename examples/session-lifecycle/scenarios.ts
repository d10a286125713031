/** What the mutants are run against. Each scenario takes the code under test as an argument. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type ExploreOptions,
  type Rig,
  sessionBackend,
  SessionError,
  type SessionStandIn,
} from 'stuntrig';

export type Sdk = typeof import('./session.ts');

type Faults = Readonly<Parameters<SessionStandIn['mayFail']>>;

export const PLAN = { agentName: 'echo' };

export const BOUNDS = {
  strategy: 'exhaustive',
  faults: 1,
  timers: 'last',
  sameTick: false,
  runs: Infinity,
} satisfies ExploreOptions;

/** One for each way in which the session can be told of a failure, or be kept waiting. */
const FAULTS = [
  'start:failed',
  'invoke:failed',
  'invoke:hangs',
  'stop:failed',
  'stop:refused',
] as const;

/**
 * Two turns, a cancel and a stop at once, on a session that may still be opening. It aims at no
 * bug: the ledger does most of the judging.
 */
export async function allAtOnce(sdk: Sdk, rig: Rig, faults: Faults = FAULTS): Promise<void> {
  const { api, calls, mayFail } = await rig.use(sessionBackend);
  mayFail(...faults);
  const secondTurn = rig.choose('the second turn', ['invoke', 'conclude']);
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const opening = sdk.Session.open(api, PLAN, options);
  const opened = opening.catch(() => undefined);
  let interrupted: ('first' | 'second')[] = [];

  const outcomes = await rig.concurrently(
    {
      first: async () => (await opening).invoke('first', options),
      second: async () => (await opening)[secondTurn]('second', options),
      cancel: async () => {
        const pending = calls('invoke').filter((call) => call.status === 'pending');
        interrupted = pending.map((call) => (call.args[1] as { input: 'first' | 'second' }).input);
        controller.abort(new sdk.SessionCancelled('The user left.'));
        await (await opening).cancel();
      },
      stop: async () => (await opening).stop(),
    },
    { mayReject: [sdk.SessionRefused, sdk.SessionCancelled, SessionError] },
  );
  await (await opened)?.[Symbol.asyncDispose]().catch(() => {});
  // Cleanup in the background has a minute, which in a search takes no time.
  await sleep(60_000);

  for (const turn of interrupted) {
    const { reason } = outcomes[turn] as { reason?: unknown };
    assert(reason instanceof sdk.SessionCancelled, `the ${turn} turn did not report its cancel`);
  }
  const stopped = calls('stop').filter((call) => call.status === 'returned');
  const runtimes = new Set(stopped.map((call) => call.args[0]));
  assert.equal(stopped.length, runtimes.size, 'a runtime was stopped twice');
}

export async function emptyListClears(sdk: Sdk, rig: Rig): Promise<void> {
  const sessions = await rig.use(sessionBackend);
  sessions.script('hello', { output: { response: 'no list' } }, { output: { messages: [] } });
  await using session = await sdk.Session.open(sessions.api, PLAN);
  await session.invoke('hi');
  await session.invoke('say something');
  assert.equal(session.messages.length, 2, 'a reply with no list changed the transcript');
  await session.invoke('forget it');
  assert.deepEqual(session.messages, []);
}

/** With no `adapter`, the host is the usual one. */
export async function aliasResumes(adapter: string | undefined, rig: Rig): Promise<void> {
  const { api, alias } = await rig.use(sessionBackend);
  const command = adapter === undefined ? undefined : [process.execPath, adapter];
  const say = async (runtimeId: string, input: string): Promise<unknown> => {
    const runtime = await api.start({ ...PLAN, command, runtimeId });
    const { output } = await api.invoke(runtime, { input });
    await api.stop(runtime);
    return (output as { messages: { content: string }[] }).messages.map((it) => it.content);
  };
  alias('before-compaction', 'after-compaction');
  await say('after-compaction', 'one');
  assert.deepEqual(await say('before-compaction', 'two'), ['one', 'echo: one', 'two', 'echo: two']);
}
