/** Both sides use the real disk. The fake does each request on this thread, in the order chosen. */
import type { Dir } from 'node:fs';
import {
  checkChoice,
  checkFields,
  defineSide,
  type FsRequest,
  type FsServer,
  interceptFs,
  type Side,
  type SideContext,
  UsageError,
} from '../../backend.ts';
import type { FilesApi, FilesControls } from './api.ts';
import { Disk } from './disk.ts';
import { REQUEST_NAMES } from './faults.ts';
import { Journal } from './journal.ts';

type FilesSide = Side<FilesApi, FilesControls, Disk>;
type Operations = Record<string, (...args: unknown[]) => unknown>;

let isIntercepting = false;

function serverOver(
  disk: Disk,
  direct: Operations,
  context: SideContext,
  steps: boolean,
): FsServer {
  const owns = (fd: unknown): boolean =>
    disk.descriptors.get(fd) !== undefined || disk.descriptors.isClosed(fd);
  const { api } = context.standIn<Operations>();
  function serve(request: FsRequest): unknown {
    const { name, isSync } = request;
    const [subject, ...rest] = request.args;
    if (name === 'changeTree') return disk.changeTree(subject, rest[0] as () => unknown);
    if (name === 'read' && !isSync && request.isPartOf(/^readFileHandle$/)) rest.push(true);
    const first = typeof subject === 'number' && !owns(subject) ? { borrowed: subject } : subject;
    // The seam has closed by the time that the test's cleanups run.
    const calls = context.isClosing() ? direct : api;
    // An `opendir` that has begun already has no sync form.
    const isAtOnce = isSync || (!steps && !(name === 'opendir' && rest[0]));
    if (isAtOnce && !isSync) disk.refuseWaiting(name, first);
    const result = calls[isAtOnce ? `${name}Sync` : name]!(first, ...rest);
    if (name !== 'opendir' || !rest[0]) return result;
    return (result as Promise<unknown>).catch((error: unknown) => {
      void (rest[0] as Promise<Dir>).then((dir) => dir.closeSync()).catch(() => {});
      throw error;
    });
  }
  return {
    isMounted: false,
    owns,
    // The journal must know what the test's cleanups put back by themselves.
    claims: ({ args, isSync }) =>
      context.isClosing()
        ? disk.journal !== undefined && typeof args[0] !== 'number'
        : typeof args[0] !== 'number' || !isSync,
    serve,
    awaitOpening: (work) => context.outside(work),
  };
}

function open(context: SideContext, usesPool: boolean): FilesSide {
  const disk = new Disk(context, usesPool);
  const api: Operations = {};
  for (const name of REQUEST_NAMES) {
    api[name] = (...args) => disk.later(name, args);
    api[`${name}Sync`] = (...args) => disk.now(name, args);
  }
  let stop: (() => void) | undefined;
  // The only copy of a file may be in memory when the code calls `process.exit`.
  const closeDisk = (): void => disk.close();

  function intercept(options: Parameters<FilesControls['intercept']>[0] = {}): void {
    checkFields('The argument of intercept', options, ['undo', 'steps']);
    checkChoice('intercept: steps', options.steps, [true, false]);
    checkChoice('intercept: undo', options.undo, [true, false]);
    if (stop) return;
    if (context.isClosing()) throw new UsageError('This rig has closed.');
    if (isIntercepting) {
      throw new UsageError(
        'Another rig stands behind node:fs. That is global, so tests that call intercept() ' +
          'cannot be concurrent.',
      );
    }
    stop = interceptFs(serverOver(disk, api, context, options.steps ?? true));
    isIntercepting = true;
    if (!(options.undo ?? context.explores)) return;
    disk.journal = new Journal();
    process.on('exit', closeDisk);
    if (disk.scratchFolder) disk.journal.noteTemporary(disk.scratchFolder);
  }

  return defineSide({
    api: api as unknown as FilesApi,
    controls: { intercept, scratch: (name?: string) => disk.scratch(name) },
    internals: disk,
    close() {
      if (stop) isIntercepting = false;
      stop?.();
      process.off('exit', closeDisk);
      closeDisk();
    },
    description: `files: the real disk, ${usesPool ? "in Node's thread pool" : 'one call at a time'}`,
  });
}

export const openFake = (context: SideContext): FilesSide => open(context, false);
export const openReal = (context: SideContext): FilesSide => open(context, true);
