/** Programs with known answers, from the literature on stateless model checking. */
import type { Rig, Scenario } from 'stuntrig';

type Actors = Record<string, () => Promise<unknown>>;
/** The words of a program, which note each access so that runs can be compared. */
export type Words = (actor: string) => Rig['word'];
export type Program = (words: Words) => Actors;

const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const each = (count: number, prefix: string, body: (name: string, n: number) => Promise<unknown>) =>
  Object.fromEntries(range(count).map((n) => [`${prefix}${n}`, () => body(`${prefix}${n}`, n)]));

export const readers =
  (count: number): Program =>
  (words) => ({
    writer: () => words('writer')('x').store(1),
    ...each(count, 'reader', async (name) => {
      await words(name)(`own ${name}`).load();
      await words(name)('x').load();
    }),
  });

export const lastzero =
  (count: number): Program =>
  (words) => ({
    async reader() {
      for (let at = count; (await words('reader')(`a${at}`).load()) !== 0; at--);
    },
    ...each(count, 'writer', async (name, n) => {
      const word = words(name);
      await word(`a${n}`).store((await word(`a${n - 1}`).load()) + 1);
    }),
  });

export const ainc =
  (count: number): Program =>
  (words) =>
    each(count, 'task', (name) => words(name)('x').add(1));

export const binc =
  (count: number): Program =>
  (words) =>
    each(count, 'task', async (name) => {
      await words(name)('x').add(1);
      await words(name)('y').add(1);
    });

interface Access {
  actor: string;
  word: string;
  write: boolean;
  result: number;
}

/** A scenario that collects the distinct orders of accesses and the distinct traces of its runs. */
export function observed(program: Program) {
  const orders = new Set<string>();
  const traces = new Set<string>();
  const scenario: Scenario = async (rig) => {
    const log: Access[] = [];
    const words: Words = (actor) => (name) => {
      const word = rig.word(name);
      const noted = async (access: Promise<number>, writes: (old: number) => boolean) => {
        const result = await access;
        log.push({ actor, word: name, write: writes(result), result });
        return result;
      };
      return {
        load: () => noted(word.load(), () => false),
        store: (value) => noted(word.store(value), () => true),
        add: (amount) => noted(word.add(amount), () => true),
        compareExchange: (expected, next) =>
          noted(word.compareExchange(expected, next), (old) => old === expected),
      };
    };
    await rig.concurrently(program(words));
    orders.add(log.map((access) => access.actor).join());
    traces.add(traceOf(log));
  };
  return { scenario, orders, traces };
}

/** Two runs are one trace if each access comes after the same number of writes to its word. */
function traceOf(log: Access[]): string {
  const writes = new Map<string, number>();
  const byActor = new Map<string, string>();
  for (const { actor, word, write } of log) {
    const before = writes.get(word) ?? 0;
    if (write) writes.set(word, before + 1);
    byActor.set(actor, `${byActor.get(actor) ?? actor} ${word}@${before}`);
  }
  return [...byActor.values()].toSorted().join();
}

/** In the C originals the checker is created last, which the leading steps stand for. */
async function createdLast(rig: Rig, others: number) {
  for (let step = 0; step < others; step++) await rig.step('created');
}

export const reorder =
  (tasks: number): Scenario =>
  (rig) => {
    const [a, b] = [rig.word('a'), rig.word('b')];
    return rig.concurrently({
      ...each(tasks - 1, 'setter', async () => {
        await a.store(1);
        await b.store(-1);
      }),
      async checker() {
        await createdLast(rig, tasks - 1);
        const seen = [await a.load(), await b.load()];
        if (seen[0] !== -seen[1]!) throw new Error(`half an update: ${seen.join()}`);
      },
    });
  };

/** A lock that waits in JavaScript, or one that spins on a word. */
export function lockOf(rig: Rig, name: string, spins: boolean) {
  const word = rig.word(name);
  let last = Promise.resolve();
  return async <T>(body: () => Promise<T>): Promise<T> => {
    let release = () => {};
    if (spins) {
      while ((await word.compareExchange(0, 1)) !== 0);
    } else {
      await rig.step(`lock ${name}`);
      const previous = last;
      last = new Promise((resolve) => (release = resolve));
      await previous;
    }
    const result = await body();
    await word.store(0);
    release();
    return result;
  };
}

export const twostage =
  (tasks: number, spins = false): Scenario =>
  (rig) => {
    const [x, y] = [rig.word('x'), rig.word('y')];
    const [first, second] = [lockOf(rig, 'first', spins), lockOf(rig, 'second', spins)];
    return rig.concurrently({
      ...each(tasks - 1, 'writer', async () => {
        await first(() => x.store(1));
        await second(async () => y.store((await x.load()) + 1));
      }),
      async reader() {
        await createdLast(rig, tasks - 1);
        const newer = await first(() => x.load());
        if (newer === 0) return;
        if ((await second(() => y.load())) !== newer + 1) throw new Error('new x, old y');
      },
    });
  };

export const late =
  (steps: number): Scenario =>
  (rig) => {
    const flag = rig.word('flag');
    return rig.concurrently({
      async slow() {
        for (let step = 0; step < steps; step++) await rig.step('work');
        await flag.store(1);
      },
      async quick() {
        if ((await flag.load()) === 1) throw new Error('saw the write');
      },
    });
  };

export const wronglock: Scenario = (rig) => {
  const x = rig.word('x');
  const [a, b] = [lockOf(rig, 'A', false), lockOf(rig, 'B', false)];
  const increment = async () => x.store((await x.load()) + 1);
  return rig.concurrently({
    checker: () =>
      a(async () => {
        const stored = await increment();
        if ((await x.load()) !== stored) throw new Error('changed under the lock');
      }),
    ...each(7, 'other', () => b(increment)),
  });
};

export const oppositeLocks: Scenario = (rig) => {
  const [a, b] = [lockOf(rig, 'A', false), lockOf(rig, 'B', false)];
  const nothing = async () => {};
  return rig.concurrently({ ab: () => a(() => b(nothing)), ba: () => b(() => a(nothing)) });
};
