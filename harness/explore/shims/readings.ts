/** Shims for the ways in which Node code reads the time. */
import os from 'node:os';
import type { Patches } from '../../support/patches.ts';
import { type AnyFunction, isRecord } from '../../support/values.ts';
import type { VirtualClock } from './clock.ts';
import { isFrozenDate, isSpy } from './mocks.ts';
import { clockNow, REFUSED, shim } from './shim.ts';

/** The machine has been up for longer than the process. */
const BOOT_SECONDS = 3600;

const dateOn = (clock: VirtualClock): number => clock.epochMs + clock.read();
const secondsOn = (clock: VirtualClock): number => clock.read() / 1000;

export function patchReadings(patches: Patches): void {
  patches.replace(
    process.hrtime,
    'bigint',
    shim(clockNow, (clock) => BigInt(clock.read()) * 1_000_000n),
  );
  patches.replace(process, 'hrtime', shim(clockNow, hrtime));
  patches.replace(process, 'uptime', shim(clockNow, secondsOn));
  patches.replace(
    os,
    'uptime',
    shim(clockNow, (clock) => BOOT_SECONDS + secondsOn(clock)),
  );
  patchPerformance(patches);
  patchIntl(patches);
  if (isFrozenDate(Date)) return;
  patches.replace(Date, 'now', shim(clockNow, dateOn));
  patches.replace(globalThis, 'Date', virtualDate);
  patches.replace<{ constructor: unknown }, 'constructor'>(
    Date.prototype,
    'constructor',
    () => Date,
  );
}

function hrtime(clock: VirtualClock, since: unknown = [0, 0]): unknown {
  if (!Array.isArray(since) || since.length !== 2) return REFUSED;
  const [seconds, nanoseconds] = since as [number, number];
  const nowMs = clock.read();
  const fraction = (nowMs % 1000) * 1e6 - nanoseconds;
  const borrowed = Number(fraction < 0);
  return [Math.floor(nowMs / 1000) - seconds - borrowed, fraction + borrowed * 1e9];
}

/** A shim for a function that reads the clock only to fill in an argument that was left out. */
function filling(
  fill: (clock: VirtualClock, args: unknown[]) => unknown[],
): (real: unknown) => AnyFunction {
  return (real) =>
    new Proxy(real as AnyFunction, {
      apply(target, self, args): unknown {
        const clock = clockNow();
        return Reflect.apply(target, self, clock ? fill(clock, args) : args);
      },
    });
}

function patchPerformance(patches: Patches): void {
  patches.replace(
    performance,
    'now',
    shim(clockNow, (clock) => clock.read(), { owner: performance }),
  );
  patches.replaceGetter(
    performance,
    'timeOrigin',
    (real) => () => clockNow()?.epochMs ?? real.call(performance),
  );
  patches.replace(performance, 'mark', filling(withStartTime));
  patches.replace(performance, 'measure', filling(withEnd));
}

function withStartTime(clock: VirtualClock, args: unknown[]): unknown[] {
  const options = args[1] ?? {};
  if (args.length === 0 || !isRecord(options)) return args;
  return [args[0], { ...options, startTime: options['startTime'] ?? clock.read() }];
}

function withEnd(clock: VirtualClock, args: unknown[]): unknown[] {
  const [name, from, endMark] = args;
  if (args.length === 0 || endMark !== undefined) return args;
  const options = isRecord(from) ? from : {};
  const { start, end, duration } = options;
  if (start === undefined && end === undefined) return [name, from, clock.read()];
  const hasEnd = end !== undefined || duration !== undefined;
  return hasEnd ? args : [name, { ...options, end: clock.read() }];
}

function patchIntl(patches: Patches): void {
  const { prototype } = Intl.DateTimeFormat;
  const withDate = filling((clock, [date = dateOn(clock)]) => [date]);
  patches.replace(prototype, 'formatToParts', withDate);
  patches.replaceGetter(
    prototype,
    'format',
    (real) =>
      function () {
        return withDate(real.call(this));
      },
  );
}

/** One for each `Date`, so that what a module saves during one search is `Date` in the next too. */
const virtualDates = new WeakMap<DateConstructor, DateConstructor>();

function virtualDate(RealDate: DateConstructor): DateConstructor {
  const clockFor = (): VirtualClock | undefined =>
    isSpy(RealDate) && RealDate.getMockImplementation() ? undefined : clockNow();
  const toString = (): string => RealDate.toString();
  const date: DateConstructor =
    virtualDates.get(RealDate) ??
    new Proxy(RealDate, {
      apply: () => (clockFor() ? new date().toString() : RealDate()),
      construct: (_target, args, newTarget) => {
        const clock = args.length === 0 ? clockFor() : undefined;
        const constructor = newTarget === date ? RealDate : newTarget;
        return Reflect.construct(RealDate, clock ? [dateOn(clock)] : args, constructor) as object;
      },
      // The source text of a proxy has no name.
      get: (_target, key, receiver): unknown =>
        key === 'toString' && receiver === date ? toString : Reflect.get(RealDate, key, receiver),
    });
  virtualDates.set(RealDate, date).set(date, date);
  return date;
}
