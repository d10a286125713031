/**
 * `spawn`, `exec`, `execFile` and `fork` all make a `ChildProcess` and call its `spawn`. Only that
 * method and the native handle are replaced, so `killed`, `exitCode` and the events are Node's own.
 */
// oxlint-disable no-underscore-dangle -- these are Node's names
import { AsyncResource } from 'node:async_hooks';
import childProcess, { ChildProcess } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { type Patches, UsageError } from '../../../backend.ts';
import { hasIpc } from '../fork/command.ts';
import { type Interception, interception } from './current.ts';
import { rawKill, uvErrno } from './kill.ts';
import { timeExecFile, type TimeoutOptions, timeSpawn } from './timeouts.ts';

interface ProcessWrap {
  kill(signal: number): number;
  close(): void;
  ref(): void;
  unref(): void;
  onexit: (code: number, signal: string) => void;
}

interface NativeHandle extends ProcessWrap {
  asyncReset?(resource: object): void;
}

interface InterceptedChild extends ChildProcess {
  _handle: ProcessWrap | null;
  _closesNeeded: number;
  _closesGot: number;
  spawn(options: SpawnOptions): number;
}

/** As Node has normalised them. */
interface SpawnOptions extends TimeoutOptions {
  readonly file: string;
  readonly args: unknown[];
  readonly detached?: boolean;
  readonly stdio?: unknown;
}

const STANDARD_STREAMS = 3;
const OUTSIDE = new AsyncResource('stuntrig');
const standIns = new WeakSet<object>();

function nothing(): void {}

function isPiped(stdio: unknown, index: number): boolean {
  const choice: unknown = Array.isArray(stdio) ? stdio[index] : stdio;
  return (choice ?? 'pipe') === 'pipe' || choice === 'overlapped';
}

/** Node emits `close` once the process has exited and each of these has closed. */
function outputOf(child: InterceptedChild): Readable {
  child._closesNeeded++;
  return new Readable({ read: nothing }).on('close', () => {
    if (++child._closesGot === child._closesNeeded)
      child.emit('close', child.exitCode, child.signalCode);
  });
}

function openStreams(child: InterceptedChild, stdio: unknown): void {
  const [stdin, stdout, stderr] = Array.from({ length: STANDARD_STREAMS }, (_, index) => {
    if (!isPiped(stdio, index)) return null;
    return index > 0
      ? outputOf(child)
      : new Writable({ write: (_chunk, _encoding, done) => done() });
  });
  Object.assign(child, { stdin, stdout, stderr, stdio: [stdin, stdout, stderr] });
}

/** Node never frees a handle that has spawned nothing, so it must not hold the child or its run. */
function detach(native: NativeHandle): ProcessWrap['onexit'] {
  const { onexit } = native;
  // From Node 24 it holds the async context in which it was made.
  OUTSIDE.runInAsyncScope(() => native.asyncReset?.(native));
  native.close();
  for (const key of Reflect.ownKeys(native)) Reflect.deleteProperty(native, key);
  return onexit;
}

function spawnStandIn(
  current: Interception,
  child: InterceptedChild,
  options: SpawnOptions,
): number {
  const { api } = current;
  const fork = hasIpc(options) ? current.forking.openForks().prepare(child, options) : undefined;
  const onexit = detach(child._handle!);
  const handle: ProcessWrap = {
    kill(signal) {
      // A library's handler for the exit of the process may kill its children long after the test.
      if (child.pid === undefined || interception.current !== current) return 0;
      const errno = rawKill(api, child.pid, signal);
      if (errno !== 0) current.noteListeners();
      return errno;
    },
    close: nothing,
    ref: nothing,
    unref: nothing,
    onexit,
  };
  const closePipes = (): void => {
    current.noteListeners();
    fork?.drainOutput();
    for (const stream of [child.stdout, child.stderr]) stream?.push(null);
  };
  standIns.add(child);
  Object.assign(child, { _handle: handle, spawnfile: options.file, spawnargs: options.args });
  openStreams(child, options.stdio);
  timeSpawn(child, options);

  let pid: number;
  try {
    pid = api.spawn(options.args.map(String), { detached: options.detached === true });
  } catch (error) {
    const errno = uvErrno(error);
    fork?.fail();
    process.nextTick(() => {
      closePipes();
      handle.onexit(errno, '');
    });
    return errno;
  }
  Object.assign(child, { pid });
  const adopted = current.adopt(pid);
  if (adopted.stdout !== '') child.stdout?.push(adopted.stdout);
  fork?.start(pid);
  process.nextTick(() => child.emit('spawn'));
  // Node reaps and reports in one go, so until `exit` is emitted the pid is still the child's.
  void api.wait(pid, { reap: false }).then(({ code, signal }) =>
    process.nextTick(() => {
      if (interception.current !== current) return;
      api.tryWait(pid);
      current.noteListeners();
      if (child.stdout ?? child.stderr) adopted.closePipes(closePipes);
      handle.onexit(code ?? 0, signal ?? '');
    }),
  );
  return 0;
}

function refuseSync(original: (...args: never[]) => unknown): (...args: never[]) => unknown {
  return function (this: unknown, ...args): unknown {
    if (interception.current === undefined) return original.apply(this, args);
    throw new UsageError(
      'spawnSync, execSync and execFileSync would run a real program, which could send a real ' +
        'signal. During intercept() use their async forms, or test with `stuntrig sweep`.',
    );
  };
}

export function patchChildProcess(patches: Patches): void {
  const prototype = ChildProcess.prototype as InterceptedChild;
  patches.replace(
    prototype,
    'spawn',
    (original) =>
      function (this: InterceptedChild, options: SpawnOptions) {
        const { current } = interception;
        if (current === undefined) return original.call(this, options);
        const errno = spawnStandIn(current, this, options);
        timeExecFile(this);
        return errno;
      },
  );
  patches.replace(
    prototype,
    'kill',
    (original) =>
      function (this: InterceptedChild, signal?: number) {
        if (standIns.has(this) || this._handle === null) return original.call(this, signal);
        throw new UsageError(
          `${this.spawnfile} was started before intercept(), so a signal to it would be a real one.`,
        );
      },
  );
  // The binding is behind all three, and behind saved copies of them.
  const { binding } = process as unknown as { binding?: (name: string) => { spawn(): unknown } };
  if (binding) patches.replace(binding('spawn_sync'), 'spawn', refuseSync);
  else
    for (const name of ['spawnSync', 'execSync', 'execFileSync'] as const)
      patches.replace(childProcess, name, refuseSync);
}
