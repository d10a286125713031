import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  check,
  chipBackend,
  createRig,
  explore,
  replay,
  retainersOf,
  type Rig,
  writeTrace,
} from 'stuntrig';
import { expect, test } from 'vitest';
import { EVENT_LIMIT, type TraceFile } from '../../harness/report/trace/format.ts';
import { readTrace } from '../../harness/viewer/read.ts';
import { failureOf, never, withRival } from '../explore/support.ts';
import { closeFailure } from '../support/failures.ts';
import { scratchDir } from '../support/scratch.ts';
import { traceFileOf, traceOf, UNSHRUNK } from './support.ts';

async function race(rig: Rig) {
  const { api, mayFail } = rig.resource('conn');
  mayFail();
  const conn = await api.create();
  await rig.concurrently({ user: () => api.use(conn), closer: () => api.destroy(conn) });
}

const failing = ({ events, failingEvent }: TraceFile) => events[failingEvent!]!;

test('a search says who failed where, and takes the source along', async () => {
  const { failures } = await check(race, { keepGoing: true });
  const failure = failures!.find(({ kinds }) => kinds.includes('release-in-use'))!;
  const trace = traceOf(failure);
  expect(trace).toMatchObject({
    format: 'stuntrig-trace',
    version: 1,
    report: failure.report,
    token: failure.token,
    replay: expect.stringMatching(`^(\\$env:)?STUNTRIG_REPLAY='?${failure.token}'?$`),
    failingStep: failure.steps,
  });
  const event = failing(trace);
  expect(event).toMatchObject({ step: failure.steps, call: 'refused', handles: [0] });
  expect(['user', 'closer']).toContain(trace.actors[event.actor]);
  const { file, line, source } = trace.sites[event.site!]!;
  expect(file).toBe('test/report/write.test.ts');
  expect(source!.lines[line - source!.firstLine]).toContain('closer: () => api.destroy(conn)');
  const cited = trace.findings[0]!.evidence.map((it) => trace.events[it.event!]!.text);
  expect(cited).toEqual(['create() -> conn#1', expect.stringMatching(/starts$/), event.text]);
});

test('a replay, and the error of explore, give the same events', async () => {
  const failure = await failureOf(race);
  const { events } = traceOf(failure);
  expect(traceOf((await replay(race, failure.token)).failure!).events).toEqual(events);
  expect(traceOf(await explore(race, { runs: 2000 }).catch((error) => error)).events).toEqual(
    events,
  );
});

test('a plain rig gives lifetimes, faults and words', async () => {
  const rig = createRig();
  const { api, fail } = rig.resource('conn');
  const [first, second] = [await api.create(), await api.create()];
  await api.destroy(first);
  fail('destroy', { fault: 'refused' });
  await api.destroy(second).catch(() => {});
  await rig.word('flag').compareExchange(0, 1);
  await rig.word('flag').compareExchange(0, 1);
  const trace = traceOf(await closeFailure(rig));
  expect(trace.handles).toMatchObject([
    { name: 'conn#1', opened: 0, released: 2 },
    { name: 'conn#2', opened: 1 },
  ]);
  expect(trace.handles[1]).not.toHaveProperty('released');
  expect(failing(trace)).toMatchObject({ fault: 'refused', call: 'threw', handles: [1] });
  expect(trace.words).toEqual(['flag']);
  expect(trace.events.slice(-2).map(({ access }) => access)).toEqual(['store', 'load']);
  expect(trace.failingStep).toBeUndefined();
});

test("a child's mailbox words are marked from both ends", async () => {
  const rig = createRig({ mode: 'fake' });
  const { api } = await rig.use(chipBackend);
  const child = await api.spawnChild(0);
  await api.waitReady(child);
  await api.storeState(child, 'SHUTDOWN');
  await api.waitExit(child);
  const { events, actors, words } = traceOf(await closeFailure(rig));
  const accesses = events.map((it) => `${actors[it.actor]} ${it.access} ${words[it.word!]}`);
  expect(accesses).toContain('main store child#1.state');
  expect(accesses).toContain('child#1 load child#1.state');
});

test('a hang points at the last step, and a timer that repeats is one event', async () => {
  const failure = await failureOf((rig) =>
    withRival(rig, async () => {
      const interval = setInterval(() => {}, 10);
      await new Promise((resolve) => setTimeout(resolve, 505));
      clearInterval(interval);
      await never();
    }),
  );
  const trace = traceOf(failure);
  expect(trace.events.slice(-2)).toMatchObject([
    { text: 'interval of 10 ms fires, 50 times', ms: 500 },
    { text: 'timer of 505 ms fires', ms: 505 },
  ]);
  expect(trace.failingEvent).toBe(trace.events.length - 1);
});

test("a whole search's failure has findings and no events", async () => {
  const trace = await readTrace(traceFileOf(await failureOf(() => {})));
  expect(trace).toMatchObject({ findings: [{ kind: 'no-choice' }], events: [] });
});

test('a long plain test keeps its end, and the handle that leaked at its start', async () => {
  const rig = createRig();
  const { api } = rig.resource('conn');
  await api.create();
  for (let step = 0; step < 45_000; step++) await rig.word('x').add(1);
  const trace = await readTrace(traceFileOf(await closeFailure(rig)));
  expect(trace.omitted).toBeGreaterThan(0);
  expect(trace.events.length).toBeGreaterThanOrEqual(10_000);
  expect(trace.events.at(-1)!.text).toBe('x.add(1) -> 44999');
  expect(trace.handles).toEqual([{ name: 'conn#1', backend: expect.any(String) }]);
});

test('a run past the limit keeps the events that lead to its failure', async () => {
  const failure = await failureOf(async (rig) => {
    for (let choice = 0; choice < EVENT_LIMIT + 100; choice++) rig.choose('only', [choice]);
    throw new Error('no');
  }, UNSHRUNK);
  const trace = await readTrace(traceFileOf(failure));
  expect([trace.events.length, trace.omitted]).toEqual([EVENT_LIMIT, 100]);
  expect(failing(trace).text).toBe(`only = ${EVENT_LIMIT + 99}`);
});

test('a failure that can still write its trace keeps no handle and no error alive', async () => {
  const references: WeakRef<object>[] = [];
  const failure = await failureOf(
    async (rig) => {
      const conn = await rig.resource('conn').api.create();
      references.push(new WeakRef(conn));
      throw Object.assign(new Error('no'), { conn });
    },
    { faults: 0 },
  );
  for (const reference of references) expect(await retainersOf(reference)).toBeUndefined();
  expect(traceOf(failure).handles).toHaveLength(1);
});

test('it makes the folder, takes a URL, and says what is wrong with its arguments', async () => {
  const failure = await failureOf(race);
  const file = join(scratchDir(), 'a b', 'c.json');
  expect(writeTrace(failure, pathToFileURL(file))).toBe(file);
  expect(readFileSync(file, 'utf8')).toContain('"version": 1');
  expect(() => writeTrace({ ...failure }, file)).toThrow(/and no copy of it/);
  expect(() => writeTrace(undefined as never, file)).toThrow(/It was given undefined/);
  expect(() => writeTrace(failure, '')).toThrow(/needs the path of a file/);
});
