/** Node's native `fs` binding, which is behind `node:fs` in all its forms and behind saved copies. */
import fs from 'node:fs';
import { UsageError } from '../errors.ts';
import { interceptedResources } from '../patches.ts';

export type BindingFunction = (...args: unknown[]) => unknown;

/** The callback of one async request. */
export interface FsCompletion {
  oncomplete(error: unknown, result?: unknown): void;
  context?: unknown;
}

export type Binding = Record<string, BindingFunction> & {
  readonly FSReqCallback: new () => FsCompletion;
  readonly statValues: Float64Array;
  readonly bigintStatValues: BigInt64Array;
};

/** Node makes one for each callback, whether or not the request then reaches the system. */
export const CALLBACK_RESOURCE = 'FSREQCALLBACK';

let found: Binding | undefined;

export function fsBinding(): Binding {
  found ??= (process as unknown as { binding?(name: string): Binding }).binding?.('fs');
  if (found?.['openFileHandle'] !== undefined) return found;
  throw new UsageError(`intercept() cannot stand behind node:fs on Node ${process.version}.`);
}

/** Shows the watcher of escapes that a request with a callback does reach the system. */
export function announceRealCallback(): void {
  if (!interceptedResources.delete(CALLBACK_RESOURCE)) return;
  withdraw(new (fsBinding().FSReqCallback)());
  interceptedResources.add(CALLBACK_RESOURCE);
}

/** Taken at load, so that a test's spies do not see a request twice. */
const originals = { ...fs } as unknown as Record<string, BindingFunction>;
let isReal = false;

/** Calls that function of `node:fs`, whose request no server is asked about. */
export function callRealFs(name: string, ...args: unknown[]): unknown {
  isReal = true;
  try {
    if (!name.startsWith('realpath')) return originals[name]!(...args);
    return (Reflect.get(originals[name]!, 'native') as BindingFunction)(...args);
  } finally {
    isReal = false;
  }
}

/**
 * Ends a request that will never be sent. Node would list it as active until it is collected, and
 * `process.getActiveResourcesInfo` crashes if that happens while it walks the list. libuv refuses
 * a read into no buffers at once, and Node then frees the request.
 */
export function withdraw(completion: FsCompletion): void {
  const binding = fsBinding();
  if (!(completion instanceof binding.FSReqCallback)) return;
  completion.oncomplete = () => {};
  isReal = true;
  binding['readBuffers']!(0, [], -1, completion);
  isReal = false;
}

/** True for the first request of a `callRealFs`. A patched `fs.close` may go on to make others. */
export function takeRealRequest(): boolean {
  const was = isReal;
  isReal = false;
  return was;
}
