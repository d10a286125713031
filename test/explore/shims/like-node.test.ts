/** Runs each program in plain Node and then in a search. The two must give the same result. */
// oxlint-disable no-underscore-dangle -- libraries read those fields of Node's
// oxlint-disable typescript/no-implied-eval, typescript/unbound-method -- bad arguments are the point
import { AsyncLocalStorage } from 'node:async_hooks';
import crypto from 'node:crypto';
import { getEventListeners, once } from 'node:events';
import os from 'node:os';
import timerPromises, { scheduler, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createRig } from 'stuntrig';
import { expect, test } from 'vitest';
import { Random } from '../../../harness/support/random.ts';
import { repeats } from '../../support/tiers.ts';
import { passes } from '../support.ts';

const SavedDate = Date;
const savedDate = new Date(5);
const savedClearTimeout = clearTimeout;
const noop = () => {};

async function compare(program) {
  const plainRig = createRig();
  const inNode = await program(plainRig);
  await plainRig.close();
  const inSearch: unknown[] = [];
  await passes(
    async (rig) => {
      rig.choose('either', [0, 1]);
      inSearch.push(await program(rig));
    },
    { runs: 2, timers: 'last', faults: 0 },
  );
  expect(inSearch).toEqual([inNode, inNode]);
}

const errorOf = (error) => [error.constructor.name, error.name, error.code, error.message];

async function outcomeOf(call) {
  let result;
  try {
    result = call();
  } catch (error) {
    return { threw: errorOf(error) };
  }
  return Promise.resolve(result).then(
    (value) => ({ value }),
    (error) => ({ rejected: errorOf(error) }),
  );
}

const ODD = [undefined, null, true, '', '2', 'x', 2n, Symbol('odd'), {}, [], [1], NaN, -1];
const SMALL = [0, -0, 0.5, 1, 1.5, 2, 3];
const LARGE = [2 ** 31, 2 ** 32, 2 ** 48 - 1, 2 ** 48, 2 ** 53, -(2 ** 47), Infinity];

/** Each draws one argument, which is more often than not of the right type. */
function drawers(random: Random) {
  const pick = (values) => values[random.below(values.length)];
  const mostly = (values) => pick(random.chance(0.7) ? values : ODD);
  const number = () => mostly([...SMALL, ...SMALL, ...LARGE]);
  const signal = () => mostly([undefined, new AbortController().signal, AbortSignal.abort('why')]);
  return {
    number,
    mostly,
    callback: () => mostly([noop]),
    options: () => mostly([undefined, { signal: signal(), ref: mostly([undefined, true]) }]),
    buffer: () =>
      mostly([
        Buffer.alloc(4),
        new Uint32Array(3),
        new BigInt64Array(2),
        new Float32Array(2),
        new ArrayBuffer(3),
        new SharedArrayBuffer(3),
        new DataView(new ArrayBuffer(8), 2),
        new Uint8Array(0),
        ...(random.chance(0.1) ? [new Uint8Array(65_537)] : []),
      ]),
  };
}

const cleared = (timer) => {
  const fields = [Math.trunc(timer._idleTimeout), timer._repeat === null];
  clearTimeout(timer);
  return fields;
};
/** What a function gives, and what it calls back with if it is given `callback`. */
const calling = (call, shape) => {
  let callback;
  const called = new Promise((resolve) => (callback = (...args) => resolve(args)));
  const result = call(callback);
  return result === undefined
    ? called.then(([error, value]: any) => [error, shape(value)])
    : shape(result);
};
const sizeOf = (view) => [view.constructor.name, view.byteLength];
const randomInt: any = (...args) => (crypto.randomInt as any)(...args);

test.for<[string, (draw: any) => unknown]>([
  ['setTimeout', (draw) => cleared(setTimeout(draw.callback(), draw.number()))],
  ['setInterval', (draw) => cleared(setInterval(draw.callback(), draw.number()))],
  ['setImmediate', (draw) => clearImmediate(setImmediate(draw.callback()))],
  ['clearTimeout', (draw) => clearTimeout(draw.mostly([2 ** 53]))],
  ['sleep', (draw) => sleep(draw.number(), 'value', draw.options())],
  ['a promised immediate', (draw) => timerPromises.setImmediate('value', draw.options())],
  [
    'a promised interval',
    (draw) => {
      const ticks: any = timerPromises.setInterval(draw.number(), 'value', draw.options());
      return ticks.next().finally(() => ticks.return());
    },
  ],
  [
    'scheduler.wait',
    (draw) => scheduler.wait.call(draw.mostly([scheduler]), draw.number(), draw.options()),
  ],
  ['scheduler.yield', (draw) => scheduler.yield.call(draw.mostly([scheduler]))],
  ['AbortSignal.timeout', (draw) => AbortSignal.timeout(draw.number()).aborted],
  ['hrtime', (draw) => process.hrtime(draw.mostly([[0, 1], [0, 1, 2], undefined])).length],
  ['performance.now', (draw) => typeof performance.now.call(draw.mostly([performance]))],
  [
    'performance.mark',
    (draw) => performance.mark('m', draw.mostly([{ startTime: draw.number(), detail: 1 }])).detail,
  ],
  [
    'performance.measure',
    (draw) => {
      const [start, end, duration] = [0, 1, 2].map(() => draw.mostly([undefined, 0, 1]));
      const from = draw.mostly([{ start, end, duration, detail: 1 }]);
      return performance.measure('m', from, draw.mostly([undefined])).detail;
    },
  ],
  [
    'randomInt',
    (draw) =>
      calling((callback) => {
        const bounds = draw.mostly([true]) ? [draw.number(), draw.number()] : [draw.number()];
        return randomInt(...bounds, draw.mostly([undefined, callback]));
      }, Number.isSafeInteger),
  ],
  [
    'randomBytes',
    (draw) =>
      calling((done) => crypto.randomBytes(draw.number(), draw.mostly([undefined, done])), sizeOf),
  ],
  [
    'randomFillSync',
    (draw) => sizeOf(crypto.randomFillSync(draw.buffer(), draw.number(), draw.number())),
  ],
  [
    'randomFill',
    (draw) =>
      calling((callback) => {
        const range = [draw.number(), draw.number()].slice(draw.mostly([1, 2]) === 1 ? 1 : 0);
        return (crypto.randomFill as any)(draw.buffer(), ...range, draw.mostly([callback]));
      }, sizeOf),
  ],
  [
    'getRandomValues',
    (draw) =>
      sizeOf(crypto.webcrypto.getRandomValues.call(draw.mostly([crypto.webcrypto]), draw.buffer())),
  ],
  [
    'randomUUID',
    (draw) => crypto.randomUUID(draw.mostly([{ disableEntropyCache: draw.mostly([true]) }])).length,
  ],
])('%s takes and refuses the same arguments', async ([, call]) => {
  // Node warns of each delay that is too long.
  const listeners = process.listeners('warning');
  process.removeAllListeners('warning');
  await compare(async () => {
    const draw = drawers(new Random(1));
    const calls = Array.from({ length: repeats(150, 600) }, () => outcomeOf(() => call(draw)));
    return Promise.all(calls);
  }).finally(() => listeners.forEach((listener) => process.on('warning', listener)));
});

const stateOf = (timer) => [timer._destroyed, timer._idleTimeout, timer.hasRef()];

test.for<[string, () => unknown]>([
  [
    'Date is itself',
    () => {
      class Later extends Date {}
      const dates = [new Date(), savedDate, new SavedDate(1), structuredClone(new Date())];
      return [
        dates.map((it) => [it.constructor === Date, it instanceof Date, it instanceof SavedDate]),
        [new Later().constructor === Later, new Later() instanceof Date, String(Later)],
        [
          Date.name,
          Date.length,
          String(Date),
          Date.now.name,
          Date.prototype === SavedDate.prototype,
        ],
        [typeof Date(), new Date(undefined as never).getTime(), new Date(2001, 1).getFullYear()],
      ];
    },
  ],
  [
    'the functions keep their names and lengths',
    () =>
      [setTimeout, setImmediate, clearInterval, sleep, Math.random, process.hrtime.bigint].map(
        ({ name, length }) => [name, length],
      ),
  ],
  ['promisify finds the promised timers', () => promisify(setTimeout) === timerPromises.setTimeout],
  [
    'a Timeout goes through the same states',
    async () => {
      const log: unknown[] = [];
      const timer = setTimeout(
        function (this: unknown, ...args) {
          log.push(this === timer, args);
        },
        2,
        'arg',
      );
      log.push(timer.constructor.name, stateOf(timer), stateOf(timer.unref()));
      await sleep(5);
      log.push(stateOf(timer), stateOf(timer.refresh()), stateOf(timer.close()));
      return log;
    },
  ],
  [
    "a Timeout's number clears it until its callback has returned",
    async () => {
      const log: string[] = [];
      const early = setTimeout(() => {
        log.push('early');
        clearTimeout(earlyId);
        early.refresh();
      }, 1);
      const late = setTimeout(() => log.push('late'), 1);
      const [earlyId, lateId] = [Number(early), Number(late)];
      await sleep(5);
      late.refresh();
      clearTimeout(lateId);
      await sleep(5);
      clearTimeout(early);
      return log;
    },
  ],
  [
    'an Immediate does too, and clearTimeout leaves it alone',
    async () => {
      const log: unknown[] = [];
      const immediate = setImmediate(function (this: unknown) {
        log.push(this === immediate);
      });
      clearTimeout(immediate as never);
      log.push(immediate.constructor.name, immediate.hasRef());
      await timerPromises.setImmediate();
      return [log, immediate.hasRef()];
    },
  ],
  [
    'a clearTimeout that was saved earlier clears',
    async () => {
      let fired = false;
      savedClearTimeout(setTimeout(() => (fired = true), 1));
      await sleep(3);
      return fired;
    },
  ],
  [
    'an abort ends a sleep and an interval, whatever other listeners do',
    async () => {
      const controller = new AbortController();
      const { signal } = controller;
      signal.addEventListener('abort', (event) => event.stopImmediatePropagation());
      const waits = [
        outcomeOf(() => sleep(500, 1, { signal })),
        outcomeOf(() => timerPromises.setInterval(500, 1, { signal }).next()),
      ];
      controller.abort();
      return [await Promise.all(waits), getEventListeners(signal, 'abort').length];
    },
  ],
  [
    'randomInt uses every bit of a wide range',
    () => {
      const values = Array.from({ length: 64 }, () => BigInt(crypto.randomInt(2 ** 47)));
      return [values.reduce((a, b) => a | b), values.reduce((a, b) => a & b)];
    },
  ],
  [
    'randomFillSync fills only its part',
    () => [...crypto.randomFillSync(new BigUint64Array(4), 1, 2)].map(Boolean),
  ],
  [
    'the clocks agree with each other',
    () => {
      const year = String(new Date().getFullYear());
      const years = new Intl.DateTimeFormat('en', { year: 'numeric' });
      return [
        Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 60_000,
        years.format() === year,
        years.formatToParts()[0]!.value === year,
        years.format(1e10),
      ];
    },
  ],
])('%s', ([, program]) => compare(program));

test('the lesser clocks move exactly with a sleep', () =>
  passes(async (rig) => {
    const read = () => [process.uptime(), os.uptime(), performance.mark('now').startTime / 1000];
    const before = read();
    await sleep(rig.choose('delay', [2000, 2000]));
    expect(performance.measure('since', 'now').duration).toBe(2000);
    expect(performance.measure('since', { start: 'now' }).duration).toBe(2000);
    expect(read().map((now, clock) => now - before[clock]!)).toEqual([2, 2, 2]);
  }));

test('a range of up to 32 bits keeps its numbers, and a wider one takes one draw', () =>
  passes((rig) => {
    rig.choose('either', [0, 1]);
    const random = new Random(0);
    expect(crypto.randomInt(2 ** 32)).toBe(random.below(2 ** 32));
    expect(Math.floor(crypto.randomInt(2 ** 40) / 2 ** 8)).toBe(random.below(2 ** 32));
    expect(Math.random()).toBe(random.float());
  }));

const storage = new AsyncLocalStorage<string>();

test.for<[string, (seen: () => void, rig: any) => unknown]>([
  ['a timeout', (seen) => setTimeout(seen, 1)],
  [
    'an interval',
    (seen) => {
      let left = 2;
      const timer = setInterval(() => --left || (clearInterval(timer), seen()), 1);
    },
  ],
  [
    'a timer that is refreshed while it is pending',
    (seen) => {
      const timer = setTimeout(seen, 1);
      storage.run('refresher', () => timer.refresh());
    },
  ],
  [
    'a timer that is refreshed after it has fired',
    async (seen) => {
      let left = 2;
      const timer = setTimeout(() => --left || seen(), 1);
      await sleep(3);
      storage.run('refresher', () => timer.refresh());
    },
  ],
  ['an immediate', (seen) => setImmediate(seen)],
  ['a sleep', (seen) => sleep(1).then(seen)],
  [
    'AbortSignal.timeout',
    (seen) => {
      const signal = AbortSignal.timeout(1);
      signal.addEventListener('abort', seen);
      return once(signal, 'abort');
    },
  ],
  ['a callback of crypto', (seen) => crypto.randomBytes(1, seen)],
  ['a timer set outside any store', (seen) => storage.exit(() => setTimeout(seen, 1))],
])('%s has the same async context', ([, start]) =>
  compare((rig) => {
    const storeSeen = () =>
      new Promise((resolve) => void start(() => resolve(storage.getStore()), rig));
    return Promise.all(['first', 'second'].map((name) => storage.run(name, storeSeen)));
  }),
);
