/** A few names in one folder, which every kind of request makes, moves, reads and removes. */
import type { BigIntStats, Dirent } from 'node:fs';
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { FilesApi, FilesControls, RequestName } from './api.ts';
import { filesBackend, type FilesFaults } from './declaration.ts';
import { faultsOf, REQUEST_NAMES } from './faults.ts';

type FilesSequence = ModelSequence<FilesApi, FilesFaults, FilesControls>;

const NAMES = ['file', 'file', 'link', 'folder', 'folder/inner', 'other', 'missing/inner'];
const BIG = { bigint: true };
/** The owner stays as it is. */
const OWNER = [-1, -1];

const path = (s: FilesSequence): ModelRef => s.standIn.scratch(s.pick(NAMES));
const fd = (s: FilesSequence): ModelRef => s.handle('fd');
const position = (s: FilesSequence): number | null => s.pick([null, 0, 3]);

const ARGUMENTS: Record<RequestName, (s: FilesSequence) => unknown[]> = {
  open: (s) => [path(s), s.pick(['r', 'r+', 'w', 'wx', 'a+'])],
  close: (s) => [fd(s)],
  read: (s) => [fd(s), [Buffer.alloc(4)], position(s)],
  write: (s) => [fd(s), [Buffer.from('ab'), Buffer.from('cde')], position(s)],
  fsync: (s) => [fd(s)],
  fdatasync: (s) => [fd(s)],
  ftruncate: (s) => [fd(s), s.below(8)],
  fstat: (s) => [fd(s), BIG],
  fchmod: (s) => [fd(s), 0o750],
  fchown: (s) => [fd(s), ...OWNER],
  futimes: (s) => [fd(s), 1, 2],
  access: (s) => [path(s)],
  stat: (s) => [path(s), BIG],
  lstat: (s) => [path(s), BIG],
  statfs: (s) => [path(s), BIG],
  readlink: (s) => [path(s)],
  realpath: (s) => [path(s)],
  readdir: (s) => [path(s)],
  opendir: (s) => [path(s)],
  dirRead: (s) => [s.handle('dir'), 32],
  dirClose: (s) => [s.handle('dir')],
  mkdir: (s) => [path(s)],
  mkdtemp: (s) => [s.standIn.scratch(s.pick(['temporary', 'missing/temporary']))],
  rmdir: (s) => [path(s)],
  unlink: (s) => [path(s)],
  rename: (s) => [path(s), path(s)],
  link: (s) => [path(s), path(s)],
  symlink: (s) => ['file', path(s)],
  copyFile: (s) => [path(s), path(s)],
  chmod: (s) => [path(s), 0o700],
  chown: (s) => [path(s), ...OWNER],
  lchown: (s) => [path(s), ...OWNER],
  utimes: (s) => [path(s), 1, 2],
  lutimes: (s) => [path(s), 1, 2],
};

function request(s: FilesSequence, name: RequestName): void {
  const isSync = s.chance(0.5);
  const op = isSync ? (`${name}Sync` as const) : name;
  const args = ARGUMENTS[name](s);
  const faults = Object.keys(faultsOf(name, isSync));
  if (faults.length > 0 && s.chance(0.05)) s.standIn.fail(op, { fault: s.pick(faults) });
  s.api[op](...args);
}

const nothing = (): undefined => undefined;
const stats = (it: BigIntStats): unknown => [it.mode, it.isFile() && it.size];
const VIEWS = {
  stat: stats,
  lstat: stats,
  fstat: stats,
  statfs: nothing,
  realpath: nothing,
  mkdtemp: nothing,
  dirRead: (entries: Dirent<Buffer>[]) => entries.map((it) => String(it.name)).toSorted(),
};

export const model: SideModel<FilesApi, FilesFaults, FilesControls> = {
  backend: filesBackend,
  setup(s) {
    s.api.openSync(s.standIn.scratch('file'), 'w+');
    s.api.symlinkSync('file', s.standIn.scratch('link'));
    s.api.mkdirSync(s.standIn.scratch('folder'));
    s.api.opendirSync(s.standIn.scratch('folder'));
  },
  actions: Object.fromEntries(
    REQUEST_NAMES.map((name) => [name, (s: FilesSequence) => request(s, name)]),
  ),
  weights: { open: 3, read: 2, write: 2, rmdir: 2, readlink: 2 },
  finish(s) {
    for (const it of s.live('fd')) s.api.closeSync(it);
    for (const it of s.live('dir')) s.api.dirCloseSync(it);
  },
  views: {
    scratch: nothing,
    ...VIEWS,
    ...Object.fromEntries(Object.entries(VIEWS).map(([name, view]) => [`${name}Sync`, view])),
  },
};
