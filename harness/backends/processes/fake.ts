/** The fake side. Its state and rules are in assembly/processes; this file only marshals. */
import {
  type SideContext,
  UsageError,
  type WasmExports,
  type WasmInstance,
  WasmPool,
} from '../../backend.ts';
import type { ProcessStat } from './api.ts';
import { CALLER_ID, Errno, PHASES } from './codes.ts';
import {
  type Birth,
  type EngineEvent,
  FIRST_IMAGES,
  type Image,
  type ProcessDescription,
  type ProcessesEngine,
  type Receipt,
} from './engine.ts';
import { type ProcessesSide, sideOver } from './side.ts';

/** docs/reference/abi/processes.md gives each one's parameters. */
// prettier-ignore
type ProcessesExports = WasmExports<
  | 'boot' | 'start' | 'reissue' | 'surviveTerm' | 'stop' | 'exit' | 'reap' | 'wrapPids' | 'describe'
  | 'list' | 'stat' | 'cmdline' | 'threads' | 'open' | 'read' | 'close' | 'wait'
  | 'kill' | 'pidfdSendSignal' | 'pidfdPoll' | 'takeReceipts' | 'pendingEvents' | 'fire'
>;

const pool = new WasmPool<ProcessesExports>('processes');
const NONE: readonly never[] = [];
const STAT_WORDS = 7;

export class FakeProcessesEngine implements ProcessesEngine {
  readonly isFake = true;
  #leased: WasmInstance<ProcessesExports> | undefined = pool.take();
  /** By id, less 1. */
  readonly #images: Image[] = [...FIRST_IMAGES];

  constructor() {
    this.#wasm.boot();
  }

  getpid(): number {
    return this.describe(CALLER_ID).pid;
  }

  list(): number[] {
    return this.#output(this.#wasm.list());
  }

  cmdline(pid: number, thread: number): string[] | number {
    return this.#argvOf(this.#wasm.cmdline(pid, thread));
  }

  stat(pid: number): ProcessStat | number {
    return this.#statOf(this.#wasm.stat(pid));
  }

  threads(pid: number): number[] | number {
    const count = this.#wasm.threads(pid);
    return count < 0 ? count : this.#output(count);
  }

  /** The link goes with the main thread's memory, as the arguments do. */
  checkExe(pid: number): number {
    return this.#wasm.cmdline(pid, pid) > 0 ? 0 : Errno.ENOENT;
  }

  kill(pid: number, signal: number): number {
    return this.#wasm.kill(pid, signal);
  }

  pidfdOpen(pid: number): number {
    return pid > 0 ? this.#wasm.open(pid) : Errno.EINVAL;
  }

  pidfdSendSignal(handle: number, signal: number): number {
    return this.#wasm.pidfdSendSignal(handle, signal);
  }

  pidfdPoll(handle: number): number {
    return this.#wasm.pidfdPoll(handle);
  }

  openFile(pid: number): number {
    const handle = this.#wasm.open(pid);
    return handle < 0 ? Errno.ENOENT : handle;
  }

  readCmdline(handle: number): string[] | number {
    return this.#argvOf(this.#wasm.read(handle, 0));
  }

  readStat(handle: number): ProcessStat | number {
    return this.#statOf(this.#wasm.read(handle, 1));
  }

  close(handle: number): number {
    return this.#wasm.close(handle);
  }

  wait(pid: number, keep: boolean): number {
    return this.#wasm.wait(pid, Number(keep));
  }

  start({ parentId, traits, image, succeeds }: Birth): number {
    const id = succeeds
      ? this.#wasm.reissue(succeeds.id, parentId, traits, Number(succeeds.sameTick))
      : this.#wasm.start(parentId, traits);
    if (id > 0) this.exec(id, image);
    return id;
  }

  exec(id: number, image: Image): void {
    this.#images[id - 1] = image;
  }

  surviveTerm(id: number): void {
    this.#wasm.surviveTerm(id);
  }

  stop(id: number): void {
    this.#wasm.stop(id);
  }

  exit(id: number, code: number): void {
    this.#wasm.exit(id, code);
  }

  reap(id: number): number {
    return this.#wasm.reap(id);
  }

  wrapPids(): void {
    this.#wasm.wrapPids();
  }

  describe(id: number): ProcessDescription {
    const phase = PHASES[this.#wasm.describe(id)]!;
    const { words, output } = this.#instance;
    return { pid: words[output]!, phase, status: words[output + 1]! };
  }

  takeReceipts(): readonly Receipt[] {
    return this.#pairs(this.#wasm.takeReceipts(), (id, signal) => ({ id, signal }));
  }

  events(): readonly EngineEvent[] {
    return this.#pairs(this.#wasm.pendingEvents(), (id, phase) => ({
      id,
      isReaping: PHASES[phase] === 'zombie',
      fire: () => void this.#wasm.fire(id),
    }));
  }

  dispose(): void {
    if (this.#leased) pool.give(this.#leased);
    this.#leased = undefined;
  }

  get #instance(): WasmInstance<ProcessesExports> {
    if (this.#leased === undefined) throw new UsageError('This process table has closed.');
    return this.#leased;
  }

  get #wasm(): ProcessesExports {
    return this.#instance.exports;
  }

  #output(count: number): number[] {
    const { words, output } = this.#instance;
    return Array.from(words.subarray(output, output + count));
  }

  #pairs<T>(count: number, make: (first: number, second: number) => T): readonly T[] {
    if (count === 0) return NONE;
    const words = this.#output(count);
    return Array.from({ length: count / 2 }, (_, at) => make(words[2 * at]!, words[2 * at + 1]!));
  }

  #argvOf(id: number): string[] | number {
    return id < 0 ? id : [...(this.#images[id - 1]?.argv ?? NONE)];
  }

  #statOf(id: number): ProcessStat | number {
    if (id < 0) return id;
    const [pid = 0, state = 0, ppid = 0, pgid = 0, sid = 0, threads = 0, startTicks = 0] =
      this.#output(STAT_WORDS);
    const { comm } = this.#images[id - 1]!;
    return { pid, comm, state: String.fromCharCode(state), ppid, pgid, sid, threads, startTicks };
  }
}

export function openFake(context: SideContext): ProcessesSide {
  return sideOver(new FakeProcessesEngine(), context, 'processes: the WASM fake');
}
