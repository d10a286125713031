/** Recognizes a test's own spies, fake timers and dates, by their shape, so that none is overridden. */
import { wallClockMs } from '../../support/real-time.ts';
import type { AnyFunction } from '../../support/values.ts';

/** A mock function of Vitest's or Jest's. */
interface Spy extends AnyFunction {
  getMockImplementation(): unknown;
  withImplementation(implementation: AnyFunction, during: () => void): unknown;
}

/** What `vi.useFakeTimers` leaves on each thing that it replaces. */
interface Faked {
  readonly clock?: { readonly now: number; hrtime(): [number, number] };
}

const PROCESS_START_MS = performance.timeOrigin;

export function isSpy(value: unknown): value is Spy {
  return typeof value === 'function' && '_isMockFunction' in value && 'withImplementation' in value;
}

/** The spy sees the call. Unless the test gave it an answer, it calls `virtual` in place of Node. */
export function callThroughSpy(
  spy: Spy,
  self: unknown,
  args: unknown[],
  virtual: () => unknown,
): unknown {
  if (spy.getMockImplementation()) return Reflect.apply(spy, self, args);
  // An error would leave `virtual` in the spy, so it is thrown afterwards.
  let finish!: () => unknown;
  spy.withImplementation(virtual, () => {
    try {
      const result: unknown = Reflect.apply(spy, self, args);
      finish = () => result;
    } catch (error) {
      finish = () => {
        throw error;
      };
    }
  });
  return finish();
}

export function isFaked(value: unknown): boolean {
  return typeof value === 'function' && (value as Faked).clock !== undefined;
}

/** Without fake timers, `vi.setSystemTime` puts in a subclass of `Date` that stands still. */
export function isFrozenDate(value: unknown): boolean {
  const isSubclass = typeof value === 'function' && 'UTC' in Object.getPrototypeOf(value);
  return isSubclass && !isFaked(value);
}

/** The date on the fake timers, less the time that they have been advanced by. */
export function startOfFakeTimers(): number | undefined {
  const { clock } = Date as Faked;
  if (clock === undefined) return undefined;
  const [seconds, nanoseconds] = clock.hrtime();
  return Math.round(clock.now - seconds * 1000 - nanoseconds / 1e6);
}

/** The date on the test's fake timers, unless they only took it from the real clock. */
export function dateSetByTest(): number | undefined {
  const startMs = startOfFakeTimers();
  if (startMs === undefined) return undefined;
  const isReal = startMs >= Math.floor(PROCESS_START_MS) && startMs <= wallClockMs();
  return isReal ? undefined : (Date as Faked).clock!.now;
}
