/** On random small programs, `dpor` must reach exactly the outcomes that `exhaustive` does. */
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { check, type ExploreOptions, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { repeats } from '../support/tiers.ts';
import { lockOf } from './programs.ts';

const SEED = Number(process.env.STUNTRIG_SEED ?? 5);
const PROGRAMS = Number(process.env.STUNTRIG_TEST_PROGRAMS ?? repeats(10, 40));

type Instruction = { op: string; word: string; value: number };

const programs = (ops: string[], most: number) =>
  fc
    .array(
      fc.array(
        fc.record({
          op: fc.constantFrom(...ops),
          word: fc.constantFrom('x', 'y'),
          value: fc.nat(2),
        }),
        { minLength: 1, maxLength: 3 },
      ),
      { minLength: 2, maxLength: 3 },
    )
    .filter((actors) => actors.flat().length + actors.length <= most);

async function interpret(rig: Rig, program: Instruction[][]): Promise<string> {
  const conns = rig.resource('conn');
  conns.mayFail();
  const shared = await conns.api.create();
  conns.mayFail('use');
  let plain = 0;
  const run = async (instructions: Instruction[]) => {
    const seen: unknown[] = [];
    for (const { op, word: name, value } of instructions) {
      const word = rig.word(name);
      if (op === 'load') seen.push(await word.load());
      else if (op === 'store') await word.store(value);
      else if (op === 'add') seen.push(await word.add(value));
      else if (op === 'cas') seen.push(await word.compareExchange(value, value + 1));
      else if (op === 'stop if set' && (await word.load()) !== 0) break;
      else if (op === 'copy') await word.store(seen.length + Number(seen.at(-1) ?? 0));
      else if (op === 'both')
        seen.push(...(await Promise.all([word.load(), rig.word('y').add(1)])));
      else if (op === 'step') seen.push(await rig.step().then(() => plain++));
      else if (op === 'choose') await word.store(rig.choose('value', [0, 1]));
      else if (op === 'use')
        seen.push(
          await conns.api.use(shared).then(
            () => 0,
            () => 1,
          ),
        );
      else if (op === 'yield') await immediate();
      else if (op === 'poll') for (let tries = 0; tries < 5 && (await word.load()) === 0; tries++);
      else if (op === 'locked') seen.push(await lockOf(rig, 'lock', true)(() => word.add(1)));
      else if (op === 'sleep') await sleep(value + 1);
      else if (op === 'race') seen.push(await Promise.race([word.load(), sleep(5, -1)]));
    }
    return seen;
  };
  const actors = Object.fromEntries(program.map((it, at) => [`actor${at}`, () => run(it)]));
  const outcomes = await rig.concurrently(actors);
  const words = [await rig.word('x').load(), await rig.word('y').load()];
  await conns.api.destroy(shared);
  return JSON.stringify([Object.keys(actors).map((name) => outcomes[name]), words]);
}

async function outcomesOf(program: Instruction[][], options: ExploreOptions) {
  const outcomes = new Set<string>();
  const result = await check(async (rig) => void outcomes.add(await interpret(rig, program)), {
    sameTick: false,
    runs: 3000,
    ...options,
  });
  expect(result.failure?.report).toBeUndefined();
  return { ...result, outcomes: [...outcomes].toSorted() };
}

const WORDS = ['load', 'store', 'add', 'cas', 'stop if set', 'copy'];

test.for<[string, string[], number, ExploreOptions?]>([
  ['words', WORDS, 9],
  ['parallel accesses, steps and choices', [...WORDS, 'both', 'step', 'choose'], 8],
  ['faults', ['load', 'store', 'stop if set', 'use', 'use'], 8],
  ['immediates', ['load', 'store', 'add', 'yield'], 8],
  ['polls', ['load', 'store', 'add', 'poll'], 7],
  ['spin locks', ['load', 'store', 'locked'], 6],
  ['all of these', [...WORDS, 'both', 'step', 'use', 'yield', 'poll', 'sleep', 'race'], 7],
  ['racing timers', ['load', 'store', 'sleep', 'race'], 6],
  ['timers last', ['load', 'store', 'sleep', 'race'], 8, { timers: 'last' }],
])('programs of %s', { timeout: 600_000 }, async ([, ops, most, options]) => {
  const property = fc.asyncProperty(programs(ops, most), async (program) => {
    const all = await outcomesOf(program, { ...options, strategy: 'exhaustive' });
    fc.pre(all.exhausted);
    const reduced = await outcomesOf(program, { ...options, strategy: 'dpor' });
    expect(reduced.exhausted).toBe(true);
    expect(reduced.outcomes).toEqual(all.outcomes);
  });
  await fc.assert(property, { seed: SEED, numRuns: PROGRAMS });
});

const parse = (actor: string) => actor.split(' ').map((op) => ({ op, word: 'x', value: 1 }));

test.for<[string, string[], ExploreOptions?]>([
  ['timers that are due together', ['sleep load', 'sleep store'], { timers: 'last' }],
  ['immediates', ['load yield', 'yield add']],
  ['two pollers', ['poll add', 'poll add']],
])('the order of %s is searched', async ([, actors, options]) => {
  const { outcomes } = await outcomesOf(actors.map(parse), { ...options, strategy: 'dpor' });
  const all = await outcomesOf(actors.map(parse), { ...options, strategy: 'exhaustive' });
  expect(outcomes).toEqual(all.outcomes);
});

test('both find misuse of a handle in the same programs', { timeout: 600_000 }, async () => {
  const fails = async (program: Instruction[][], strategy: 'dpor' | 'exhaustive') => {
    const scenario = async (rig: Rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail();
      const conn = await api.create();
      let freeing: Promise<void> | undefined;
      const run = async (instructions: Instruction[]) => {
        for (const { op, word, value } of instructions) {
          if (op === 'store') await rig.word(word).store(value);
          else if (op === 'use') await api.use(conn);
          else if (op === 'free') await rig.step().then(() => (freeing ??= api.destroy(conn)));
          else if ((await rig.word(word).load()) !== value) break;
        }
      };
      await rig.concurrently(
        Object.fromEntries(program.map((it, at) => [`a${at}`, () => run(it)])),
      );
      await (freeing ?? api.destroy(conn));
    };
    const options = { strategy, sameTick: false, shrink: false, runs: Infinity };
    return (await check(scenario, options)).failure !== undefined;
  };
  const property = fc.asyncProperty(
    programs(['store', 'use', 'free', 'go on if'], 8),
    async (it) => {
      expect(await fails(it, 'dpor')).toBe(await fails(it, 'exhaustive'));
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: PROGRAMS });
});
