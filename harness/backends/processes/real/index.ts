/** The real side: real processes in a private PID namespace, kept by native/processes. */
import {
  loadAddon,
  locateBuilt,
  messageOf,
  type SideContext,
  UsageError,
} from '../../../backend.ts';
import type { ProcessStat } from '../api.ts';
import { CALLER_ID, PHASES } from '../codes.ts';
import type {
  Birth,
  EngineEvent,
  Image,
  ProcessDescription,
  ProcessesEngine,
  Receipt,
} from '../engine.ts';
import { parseCmdline, parseStat } from '../proc-text.ts';
import { type ProcessesSide, sideOver } from '../side.ts';

/** native/processes/protocol.h says what passes over it. */
interface SandboxLink {
  ask(request: Uint8Array): string;
  close(): void;
}

type SandboxRequest = [verb: string, ...args: (string | number)[]];

const FAILED = -1000;

let helper: string | undefined;

function numbersIn(text: string): number[] {
  return text.split(' ').slice(0, -1).map(Number);
}

/** A decoy runs only to answer its keeper, and may not quite have gone back to sleep. */
function statIn(text: string): ProcessStat {
  const stat = parseStat(text);
  return stat.state === 'R' || stat.state === 'D' ? { ...stat, state: 'S' } : stat;
}

export class RealProcessesEngine implements ProcessesEngine {
  readonly isFake = false;
  readonly #link: SandboxLink;
  readonly #pid: number;

  constructor() {
    const NativeLink = loadAddon()['ProcessesLink'] as new (executable: string) => SandboxLink;
    this.#link = new NativeLink((helper ??= locateBuilt('stuntrig-processes')));
    try {
      this.#pid = this.describe(CALLER_ID).pid;
    } catch (cause) {
      this.#link.close();
      throw new UsageError(`Real processes need a sandbox. ${messageOf(cause)}`, { cause });
    }
  }

  getpid(): number {
    return this.#pid;
  }

  list(): number[] {
    return this.#parsed(numbersIn, 'numbers', '/proc') as number[];
  }

  cmdline(pid: number, thread: number): string[] | number {
    const folder = thread === pid ? `/proc/${pid}` : `/proc/${pid}/task/${thread}`;
    return this.#parsed(parseCmdline, 'read', `${folder}/cmdline`);
  }

  stat(pid: number): ProcessStat | number {
    return this.#parsed(statIn, 'read', `/proc/${pid}/stat`);
  }

  threads(pid: number): number[] | number {
    return this.#parsed(numbersIn, 'numbers', `/proc/${pid}/task`);
  }

  checkExe(pid: number): number {
    return this.#result('link', `/proc/${pid}/exe`);
  }

  kill(pid: number, signal: number): number {
    return this.#result('kill', pid, signal);
  }

  pidfdOpen(pid: number): number {
    return this.#result('openPidfd', pid);
  }

  pidfdSendSignal(handle: number, signal: number): number {
    return this.#result('signalPidfd', handle, signal);
  }

  pidfdPoll(handle: number): number {
    return this.#result('pollPidfd', handle);
  }

  openFile(pid: number, name: string): number {
    return this.#result('openFile', `/proc/${pid}/${name}`);
  }

  readCmdline(handle: number): string[] | number {
    return this.#parsed(parseCmdline, 'readFile', handle);
  }

  readStat(handle: number): ProcessStat | number {
    return this.#parsed(statIn, 'readFile', handle);
  }

  close(handle: number): number {
    return this.#result('close', handle);
  }

  wait(pid: number, keep: boolean): number {
    return this.#result('wait', pid, Number(keep));
  }

  start({ parentId, traits, image, succeeds }: Birth): number {
    return this.#result('start', parentId, traits, succeeds?.id ?? 0, ...image.argv);
  }

  exec(id: number, image: Image): void {
    this.#result('exec', id, ...image.argv);
  }

  surviveTerm(id: number): void {
    this.#result('surviveTerm', id);
  }

  stop(id: number): void {
    this.#result('stop', id);
  }

  exit(id: number, code: number): void {
    this.#result('exit', id, code);
  }

  reap(id: number): number {
    return this.#result('reap', id);
  }

  wrapPids(): void {
    this.#result('wrapPids');
  }

  describe(id: number): ProcessDescription {
    const [pid = 0, phase = 0, status = 0] = numbersIn(this.#ask('describe', id).text);
    return { pid, phase: PHASES[phase]!, status };
  }

  takeReceipts(): readonly Receipt[] {
    const numbers = numbersIn(this.#ask('receipts').text);
    return numbers.flatMap((id, at) => (at % 2 === 0 ? [{ id, signal: numbers[at + 1]! }] : []));
  }

  events(): readonly EngineEvent[] {
    return [];
  }

  dispose(): void {
    this.#link.close();
  }

  #ask(...request: SandboxRequest): { result: number; text: string } {
    const reply = this.#link.ask(Buffer.from(`${request.join('\0')}\0`));
    const result = Number.parseInt(reply, 10);
    const text = reply.slice(reply.indexOf('\n') + 1);
    if (result === FAILED) throw new Error(text);
    return { result, text };
  }

  #result(...request: SandboxRequest): number {
    return this.#ask(...request).result;
  }

  #parsed<T>(parse: (text: string) => T, ...request: SandboxRequest): T | number {
    const { result, text } = this.#ask(...request);
    return result < 0 ? result : parse(text);
  }
}

export function openReal(context: SideContext): ProcessesSide {
  return sideOver(
    new RealProcessesEngine(),
    context,
    'processes: Linux, in a private PID namespace',
  );
}
