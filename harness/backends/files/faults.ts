/**
 * The fault model. The medium may fail, the disk may fill up, the process may run out of descriptors,
 * and a permission may be missing. A read or a write may move only a part of its bytes. Each fault is
 * offered only to a call that could meet it: a full disk does not fail the `mkdir` of a folder that
 * is there already.
 */
import { type CallContext, type FaultDeclaration, fsError, InjectedFault } from '../../backend.ts';
import type { FilesControls, RequestName } from './api.ts';
import type { Disk } from './disk.ts';
import { createsFile, entryAt, isMakeable } from './entries.ts';

type FilesCall = CallContext<unknown[], FilesControls, undefined, Disk>;
export type FilesFault = FaultDeclaration<unknown[], never, FilesControls, undefined, Disk>;
type Test = (call: FilesCall) => boolean;

const CODES = { ioError: 'EIO', noSpace: 'ENOSPC', exhausted: 'EMFILE', denied: 'EACCES' } as const;
export type FilesFaultName = keyof typeof CODES | 'short';

/** Where Node's errors do not use the request's name. */
const SYSCALLS: Partial<Record<RequestName, string>> = {
  readdir: 'scandir',
  dirRead: 'readdir',
  copyFile: 'copyfile',
  utimes: 'utime',
  lutimes: 'lutime',
};
const WITH_TWO_PATHS = new Set(['rename', 'link', 'symlink', 'copyFile']);

function errorOf(name: RequestName, fault: keyof typeof CODES, [first, second]: unknown[]): Error {
  const isPath = typeof first === 'string' || first instanceof Uint8Array;
  const path = name === 'mkdtemp' ? `${String(first)}XXXXXX` : isPath ? first : undefined;
  const dest = WITH_TWO_PATHS.has(name) ? second : undefined;
  const error = fsError(CODES[fault], SYSCALLS[name] ?? name, path, dest);
  return Object.defineProperty(error, 'cause', { value: new InjectedFault(name, fault) });
}

const always: Test = () => true;
const exists: Test = ({ args }) => entryAt(args[0]) !== undefined;
const makes =
  (position: number): Test =>
  ({ args }) =>
    isMakeable(args[position]);
const readable: Test = ({ args, internals }) => internals.descriptors.get(args[0])?.reads === true;
const writable: Test = ({ args, internals }) => internals.descriptors.get(args[0])?.writes === true;
const sizeOf = ({ args }: FilesCall): number =>
  (args[1] as ArrayBufferView[]).reduce((sum, it) => sum + it.byteLength, 0);
const writesBytes: Test = (call) => writable(call) && sizeOf(call) > 0;
const makesFolder: Test = ({ args }) =>
  (args[1] as { recursive?: boolean } | undefined)?.recursive
    ? entryAt(args[0]) === undefined
    : isMakeable(args[0]);

/** The call moves the first half of its bytes. */
function short(applies: Test, explored: boolean): FilesFault {
  return {
    silent: true,
    explored,
    applies: (call) => applies(call) && sizeOf(call) > 1,
    effect(call) {
      let left = Math.floor(sizeOf(call) / 2);
      call.args[1] = (call.args[1] as ArrayBufferView[]).map((it) => {
        const size = Math.min(left, it.byteLength);
        left -= size;
        return new Uint8Array(it.buffer, it.byteOffset, size);
      });
    },
  };
}

/** A test alone is a fault that a search injects by default. In a list, it is opt-in. */
type Offer = Test | readonly [Test];
type Offers = Partial<Record<keyof typeof CODES, Offer>>;

/** A local disk fails a call on names or attributes far less often than one on data. */
const ON_PATH = { denied: [always], ioError: [always] } as const;
const FLUSH = { ioError: writable, noSpace: writable } as const;

const OFFERS = {
  open: { exhausted: always, noSpace: ({ args }) => createsFile(args[0], args[1]), ...ON_PATH },
  // Linux frees the descriptor first. Only a network file system reports a late write here.
  close: { ioError: [writable], noSpace: [writable] },
  read: { ioError: readable },
  write: { noSpace: writesBytes, ioError: writesBytes },
  fsync: FLUSH,
  fdatasync: FLUSH,
  ftruncate: { ioError: writable },
  fstat: {},
  fchmod: { ioError: [always] },
  fchown: { ioError: [always] },
  futimes: { ioError: [always] },
  access: ON_PATH,
  stat: ON_PATH,
  lstat: ON_PATH,
  statfs: ON_PATH,
  readlink: ON_PATH,
  realpath: ON_PATH,
  readdir: { exhausted: always, ...ON_PATH },
  opendir: { exhausted: always, ...ON_PATH },
  dirRead: { ioError: [always] },
  dirClose: {},
  mkdir: { noSpace: makesFolder, ...ON_PATH },
  mkdtemp: { noSpace: always, ...ON_PATH },
  rmdir: ON_PATH,
  unlink: ON_PATH,
  rename: { ioError: exists, noSpace: (call) => exists(call) && makes(1)(call), denied: [always] },
  link: { noSpace: (call) => exists(call) && makes(1)(call), ...ON_PATH },
  symlink: { noSpace: makes(1), ...ON_PATH },
  copyFile: { noSpace: exists, ioError: exists, exhausted: always, denied: [always] },
  chmod: ON_PATH,
  chown: ON_PATH,
  lchown: ON_PATH,
  utimes: ON_PATH,
  lutimes: ON_PATH,
} satisfies Record<RequestName, Offers>;

export const REQUEST_NAMES = Object.keys(OFFERS) as readonly RequestName[];

const SHORT: Partial<Record<RequestName, FilesFault>> = {
  // A local file gives a short read only at its end. A network or FUSE one may do so anywhere.
  read: short((call) => readable(call) && call.args[3] !== true, false),
  write: short(writable, true),
};

/** A scenario sets up and asserts with sync calls, so all of their faults are opt-in. */
export function faultsOf(name: RequestName, isSync: boolean): Record<string, FilesFault> {
  const faults: Record<string, FilesFault> = {};
  for (const [fault, offer] of Object.entries(OFFERS[name] as Offers)) {
    faults[fault] = {
      error: (...args) => errorOf(name, fault as keyof typeof CODES, args),
      applies: typeof offer === 'function' ? offer : offer[0],
      explored: typeof offer === 'function' && !isSync,
    };
  }
  const partial = SHORT[name];
  if (partial) faults['short'] = isSync ? { ...partial, explored: false } : partial;
  return faults;
}
