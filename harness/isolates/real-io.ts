/** In a plain test an isolate may do real I/O, which must keep it alive. A search allows none. */
import { createHook } from 'node:async_hooks';
import { shared } from '../support/patches.ts';
import { currentIsolate, type Isolate } from './isolate.ts';

/** What Node's native resources show of themselves. */
interface Native {
  hasRef?(): boolean;
  unref?(): void;
  /** A crypto job has it unless it is synchronous. */
  readonly ondone?: unknown;
  /** A zlib stream has it while it works on a chunk. */
  readonly buffer?: unknown;
}

const REQUEST = /^(?:FSREQ|FILEHANDLECLOSEREQ|GET\w+INFOREQ|QUERYWRAP|\w+CONNECTWRAP)/;
const CRYPTO_JOB = /REQUEST$/;
const HANDLE = /^(?:TCP|UDP|PIPE|FSEVENT|STATWATCHER|ZLIB)/;

/** Returns the way to stop. */
export const watchRealIo: () => () => void = shared(() => {
  const requests = new Map<number, () => void>();
  const handles = new Map<number, Isolate>();
  const hook = createHook({
    init(id, type, _trigger, native: Native): void {
      const isolate = type === 'PROMISE' ? undefined : currentIsolate();
      if (isolate === undefined) return;
      if (REQUEST.test(type) || CRYPTO_JOB.test(type)) {
        const hasRef = (): boolean => REQUEST.test(type) || native.ondone !== undefined;
        requests.set(id, isolate.own({ hasRef }));
      } else if (HANDLE.test(type)) {
        handles.set(id, isolate);
        const hasRef = (): boolean => native.hasRef?.() ?? Boolean(native.buffer);
        isolate.own({ hasRef, end: () => native.unref?.() });
      }
    },
    after(id): void {
      requests.get(id)?.();
      requests.delete(id);
      handles.get(id)?.table.wake();
    },
  }).enable();
  return () => void hook.disable();
});
