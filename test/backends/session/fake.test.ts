/** The fake under the explorer, its ABI, and the misuse of its controls. */
import { readFileSync } from 'node:fs';
import { check, createRig, type Rig, sessionBackend, SessionError } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { CODES } from '../../../harness/backends/session/codes.ts';
import { inputsOf, PLAN } from './talk.ts';

async function oneTurn(rig: Rig): Promise<string[]> {
  const { api, calls } = await rig.use(sessionBackend);
  try {
    const runtime = await api.start(PLAN);
    await api.invoke(runtime, { input: 'a' }).finally(() => api.stop(runtime));
  } catch (error) {
    if (!(error instanceof SessionError)) throw error;
  }
  return calls().flatMap(({ op, fault }) => (fault ? [`${op}:${fault}`] : []));
}

test('a search injects every fault that neither stalls nor leaves a runtime live', async () => {
  const fired = new Set<string>();
  const result = await check(async (rig) => (await oneTurn(rig)).map((it) => fired.add(it)));
  const mishaps = ['failed', 'crashes', 'closesStdin', 'brokenLine'];
  const expected = ['start', 'invoke', 'stop'].flatMap((op) => mishaps.map((it) => `${op}:${it}`));
  expect([result.exhausted, result.failure]).toEqual([true, undefined]);
  expect(fired).toEqual(new Set([...expected, 'invoke:failedResult']));
});

test('the module has the same codes', () => {
  const source = readFileSync(
    new URL('../../../assembly/session/codes.ts', import.meta.url),
    'utf8',
  );
  for (const [name, codes] of Object.entries(CODES)) {
    const members = new RegExp(`enum ${name} {([^}]*)}`).exec(source)![1]!.match(/\w+/g)!;
    expect(members.map((it) => it.toLowerCase())).toEqual(codes.map((it) => it.toLowerCase()));
  }
});

test('a rig starts with nothing of the last one', async () => {
  for (const round of [1, 2]) {
    await using rig = createRig({ mode: 'fake' });
    const { api, script, alias } = await rig.use(sessionBackend);
    const runtime = await api.start({ ...PLAN, runtimeId: 'same' });
    const result = await api.invoke(runtime, { input: round });
    expect([inputsOf(result), result.output]).toMatchObject([
      [round],
      { response: `echo: ${round}` },
    ]);
    script('left over');
    alias('same', 'other');
    await api.stop(runtime);
  }
});

test('each base folder has its own histories', async ({ sessions: { api } }) => {
  const lengths: number[] = [];
  for (const baseDir of ['a', 'b', './a/']) {
    const runtime = await api.start({ ...PLAN, runtimeId: 'same', baseDir });
    lengths.push(inputsOf(await api.invoke(runtime, { input: 0 })).length);
    await api.stop(runtime);
  }
  expect(lengths).toEqual([1, 1, 2]);
});

test('a control names what is wrong with its argument', ({ sessions }) => {
  const { script, alias, setDeadlines, crashHost } = sessions;
  expect(() => script({ text: 'a' } as never)).toThrow('is a string, or has `output`');
  expect(() => script({ error: { code: 'c' } } as never)).toThrow('needs a `code` and a `message`');
  expect(() => script({ output: 1, throws: 'x' })).toThrow('has no field "output"');
  expect(() => alias('a', '')).toThrow('needs two runtime ids');
  expect(() => setDeadlines({ invoke: 1 } as never)).toThrow('has no field "invoke"');
  expect(() => setDeadlines({ stopMs: 0 })).toThrow('stopMs is 0, but must be');
  expect(() => setDeadlines({ stopMs: 2 ** 31 })).toThrow('from 1 to 2147483647');
  expect(() => crashHost({ id: 'x', plan: PLAN })).toThrow('no runtime that this rig has started');
});

test('a mishap cannot be moved after its call', async ({ sessions }) => {
  const runtime = await sessions.api.start(PLAN);
  sessions.fail('invoke', { when: 'after' });
  await expect(sessions.api.invoke(runtime, { input: 'a' })).rejects.toThrow('brokenLine or late');
  await sessions.api.stop(runtime);
});
