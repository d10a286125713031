/** The files backend as the seam sees it: handles, operations and faults. */
import {
  type Backend,
  type CallContext,
  defineBackend,
  lazySides,
  type StandIn,
} from '../../backend.ts';
import type { FilesApi, FilesControls, RequestName } from './api.ts';
import type { Disk } from './disk.ts';
import { accessOf } from './entries.ts';
import { faultsOf, type FilesFaultName, REQUEST_NAMES } from './faults.ts';

/** The manual lists which of the faults each operation has. */
export type FilesFaults = Record<keyof FilesApi, Record<FilesFaultName, unknown>>;

export type FilesStandIn = StandIn<FilesApi, FilesFaults, FilesControls>;

const inLedger = (fd: unknown): unknown => (typeof fd === 'number' ? fd : undefined);

/** The system survives each of these, so the code goes on to get its EBADF. */
const forwards = ['double-release', 'use-after-release', 'release-in-use'];
const USES = { uses: { fd: inLedger }, forwards };
const LOOKS = { readOnly: true };
const onlyReads = ({ args }: { args: unknown[] }): boolean => {
  const { writes, creates, truncates } = accessOf(args[1]);
  return !writes && !creates && !truncates;
};

/** Node closes what a worker has left open, as the system does for a process. */
const endsWithCaller =
  (kind: 'fd' | 'dir') =>
  (
    call: CallContext<unknown[], unknown, unknown, Disk>,
    outcome: PromiseSettledResult<unknown>,
  ): void => {
    if (outcome.status === 'rejected') return;
    const { descriptors } = call.internals;
    const opened = descriptors.get(outcome.value);
    call.onCallerExit(() => {
      // The number may be another file's by now.
      if (descriptors.get(outcome.value) !== opened) return;
      descriptors.noteOrphan(outcome.value);
      call.end(outcome.value, kind);
    });
  };

const RULES: Partial<Record<RequestName, object>> = {
  open: { opens: 'fd', readOnly: onlyReads, observe: endsWithCaller('fd') },
  close: { closes: { fd: inLedger }, forwards, failureLeaves: 'released' },
  read: USES,
  write: USES,
  fsync: USES,
  fdatasync: USES,
  ftruncate: USES,
  fstat: { ...USES, ...LOOKS },
  fchmod: USES,
  fchown: USES,
  futimes: USES,
  access: LOOKS,
  stat: LOOKS,
  lstat: LOOKS,
  statfs: LOOKS,
  readlink: LOOKS,
  realpath: LOOKS,
  readdir: LOOKS,
  opendir: { opens: 'dir', observe: endsWithCaller('dir') },
  dirRead: { uses: { dir: 0 } },
  dirClose: { closes: { dir: 0 } },
};

const ops = Object.fromEntries(
  REQUEST_NAMES.flatMap((name) => [
    [name, { ...RULES[name], faults: faultsOf(name, false) }],
    [`${name}Sync`, { ...RULES[name], sync: true, faults: faultsOf(name, true) }],
  ]),
);

/** The real disk behind `node:fs`, with each async call as a step, and its descriptors in the ledger. */
export const filesBackend: Backend<FilesApi, FilesFaults, FilesControls> = defineBackend<
  FilesApi,
  FilesFaults,
  FilesControls,
  undefined,
  Disk
>({
  name: 'files',
  // No `cleanup`: closing a side frees whatever it still has.
  handles: { fd: {}, dir: {} },
  ...lazySides({ fake: () => import('./side.ts'), real: () => import('./side.ts') }),
  ops: ops as never,
});
