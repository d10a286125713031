/** Sees the code under test start real I/O, which no token could replay. */
import { AsyncResource, createHook } from 'node:async_hooks';
import { interceptedResources } from '../core/patches.ts';
import { realClearTimeout } from '../core/real-time.ts';
import {
  captureStack,
  framesIn,
  isKits,
  isNodes,
  isUsers,
  type Site,
  siteIn,
} from '../core/site.ts';

export interface Escape {
  readonly what: string;
  readonly site: Site | undefined;
  /** Stops it, if it is a timer. */
  cancel?(): void;
}

/** Node's native resources have names in capitals. These ones start no I/O of their own. */
const HARMLESS = new Set(['PROMISE', 'WRITEWRAP', 'TTYWRAP', 'PIPEWRAP', 'SIGNALWRAP']);
const PLAIN_NAMES: readonly (readonly [RegExp, string])[] = [
  [/^Timeout$/, 'a real timer, through a setTimeout that was saved before the search began'],
  [/^(?:FS|FILEHANDLE|DIRHANDLE|STATWATCHER)/, 'a file system request'],
  [/^PROCESSWRAP$/, 'a child process'],
  [/^(?:TCP|UDP|PIPE|GETADDR|GETNAME|QUERY|DNS|HTTP|TLS)/, 'network I/O'],
  [/^ZLIB$/, 'a zlib stream'],
  [/^(?:WORKER|MESSAGEPORT)/, 'a worker thread or a message port'],
  [/REQUEST$/, 'an asynchronous crypto job'],
];

/** Calls `report` for each escape made while `isOurs`. Returns the way to stop watching. */
export function watchEscapes(isOurs: () => boolean, report: (escape: Escape) => void): () => void {
  const hook = createHook({
    init(_id, type, _trigger, resource): void {
      const isNative = type === 'Timeout' || (!HARMLESS.has(type) && /^[A-Z\d_]+$/.test(type));
      if (!isNative || resource instanceof AsyncResource || interceptedResources.has(type)) return;
      if (!isOurs()) return;
      const stack = captureStack();
      if (!startedByUser(stack)) return;
      report({
        what: PLAIN_NAMES.find(([pattern]) => pattern.test(type))?.[1] ?? `a real ${type}`,
        site: siteIn(stack),
        cancel: () => {
          if (type === 'Timeout') realClearTimeout(resource as NodeJS.Timeout);
        },
      });
    },
  }).enable();
  return () => void hook.disable();
}

/** Not by the runner or the console, and not by one of Node's own synchronous functions. */
function startedByUser(stack: string): boolean {
  for (const frame of framesIn(stack)) {
    if (isKits(frame)) continue;
    if (!isNodes(frame)) return isUsers(frame);
    if (/console|internal\/modules/.test(frame.file) || /Sync\b|^sync/.test(frame.name ?? ''))
      return false;
  }
  return false;
}
