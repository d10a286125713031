/** Sees the code under test start real I/O, which no token could replay. */
import { AsyncResource, createHook } from 'node:async_hooks';
import {
  captureStack,
  framesIn,
  isKits,
  isNodes,
  isUsers,
  type Site,
  siteIn,
} from '../../support/call-site.ts';
import { interceptedResources } from '../../support/patches.ts';
import { realClearTimeout } from '../../support/real-time.ts';

export interface Escape {
  readonly what: string;
  readonly site: Site | undefined;
  /** What to do about it, if there is more to say than for any escape. */
  readonly remedy?: string | undefined;
  /** Stops it, if it is a timer. */
  cancel?(): void;
}

/** Node's native resources have names in capitals. These ones start no I/O of their own. */
const HARMLESS = new Set([
  'PROMISE',
  'WRITEWRAP',
  'TTYWRAP',
  'PIPEWRAP',
  'SIGNALWRAP',
  'BLOBREADER',
]);
const USE_FILES =
  'Call (await rig.use(filesBackend)).intercept() first, so that `files` serves it, or do it ' +
  'before the search.';
const USE_THREADS =
  'Call (await rig.use(threadsBackend)).intercept() first. A MessageChannel that a module saved ' +
  'before then stays real, so load that module with rig.load.';
const PLAIN_NAMES: readonly (readonly [type: RegExp, what: string, remedy?: string])[] = [
  [/^Timeout$/, 'a real timer, through a setTimeout that was saved before the search began'],
  [/^FSBLOB$/, 'a read of a Blob from fs.openAsBlob, which `files` does not serve'],
  [/^(?:FSEVENTWRAP|STATWATCHER)$/, 'fs.watch or fs.watchFile, which `files` does not serve'],
  [/^(?:FS|FILEHANDLE|DIRHANDLE)/, 'a file system request', USE_FILES],
  [/^PROCESSWRAP$/, 'a child process'],
  [/^(?:TCP|UDP|PIPE|GETADDR|GETNAME|QUERY|DNS|HTTP|TLS)/, 'network I/O'],
  [/^ZLIB$/, 'a zlib stream'],
  [/^(?:WORKER|MESSAGEPORT)/, 'a worker thread or a message port', USE_THREADS],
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
      const kind = type.startsWith('F') && stack.includes('node:internal/blob') ? 'FSBLOB' : type;
      const [, what = `a real ${type}`, remedy] = PLAIN_NAMES.find(([it]) => it.test(kind)) ?? [];
      report({
        what,
        remedy,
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
    if (
      /console|internal\/modules/.test(frame.file) ||
      /Sync(?:Recursive)?\b|^sync/.test(frame.name ?? '')
    )
      return false;
  }
  return false;
}
