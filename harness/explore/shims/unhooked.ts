/** Real asynchronous work that no hook can see the user's code start. */
import { captureStack, framesIn, isKits, isNodes } from '../../support/call-site.ts';
import type { Patches } from '../../support/patches.ts';
import type { AnyFunction } from '../../support/values.ts';
import { currentRun } from './context.ts';

const FUNCTIONS = { WebAssembly: ['compile', 'instantiate'], Atomics: ['waitAsync'] };
/** Where `fetch` finds what sends its requests. A test may have put a mock there. */
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');

export function patchUnhooked(patches: Patches): void {
  for (const [name, keys] of Object.entries(FUNCTIONS)) {
    const owner = Reflect.get(globalThis, name) as Record<string, AnyFunction>;
    for (const key of keys) patches.replace(owner, key, escaping(`${name}.${key}`, isNotNodes));
  }
  // Any other `fetch` is the test's own, and may start nothing.
  if (/undici/i.test(String(globalThis.fetch))) {
    patches.replace(globalThis, 'fetch', escaping('network I/O, with fetch', usesNetwork));
  }
}

function escaping(
  what: string,
  isEscape: (...args: never[]) => boolean,
): (real: unknown) => AnyFunction {
  return (real) =>
    new Proxy(real as AnyFunction, {
      apply(target, self, args: never[]): unknown {
        const run = currentRun();
        if (run && isEscape(...args)) run.noteEscape?.(what);
        return Reflect.apply(target, self, args);
      },
    });
}

/** Node compiles its HTTP parser when code first names `Response` or one of its kin. */
function isNotNodes(): boolean {
  const caller = [...framesIn(captureStack())].find((frame) => !isKits(frame));
  return caller === undefined || !isNodes(caller);
}

function usesNetwork(
  input?: { url?: string; toString(): string },
  init?: { dispatcher?: object },
): boolean {
  const dispatcher =
    init?.dispatcher ?? (Reflect.get(globalThis, DISPATCHER) as object | undefined);
  const isMocked = dispatcher !== undefined && dispatcher.constructor.name !== 'Agent';
  return !isMocked && /^\s*https?:/i.test(String(input?.url ?? input));
}
