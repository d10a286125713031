/** The addon's exports for chips, from native/chip/binding.cpp. */
import { realClearTimeout, realSetTimeout } from '../../core/real-time.ts';
import { loadAddon } from '../common/addon.ts';
import { NO_BYTES, type Reply, type Request, wordsOf } from './runtime.ts';

export interface NativeChild {
  pid(): number;
  load(word: number): number;
  store(word: number, value: number): void;
  storeCommand(words: number[], payload: Uint8Array): number;
  loadReply(): Reply;
  /** Whether it will do nothing more until its parent does something. */
  isQuiet(): boolean;
  kill(): void;
  orphan(): void;
  /** Kills and reaps it if need be, and unmaps its mailbox. */
  close(): void;
}

interface NativeThread {
  submit(words: number[], payload: Uint8Array): void;
  close(): void;
}

interface ChipAddon {
  inspectChipDriver(path: string): { name: string; target: string; deviceCount: number };
  describeChipDevice(
    path: string,
    device: number,
    measure: boolean,
  ): { name: string; totalBytes: number; freeBytes: number | undefined };
  ChipThread: new (
    path: string,
    onReply: (reply: Reply, poisoned: boolean, holdsRun: boolean) => void,
  ) => NativeThread;
  ChipChild: new (command: string[], holds: number) => NativeChild;
}

export function chipAddon(): ChipAddon {
  return loadAddon() as unknown as ChipAddon;
}

/** A request as the addon takes it. Of a callable that is its name, and its code for `target`. */
export function encode(request: Request, target: string): [number[], Uint8Array] {
  const { callable, payload = NO_BYTES } = request;
  const code = callable?.code?.[target];
  if (callable === undefined || code === undefined) return [wordsOf(request), payload];
  const named = Buffer.concat([Buffer.from(`${callable.name}\0`), Buffer.from(code)]);
  return [wordsOf({ ...request, size: 1 }), named];
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A worker on a thread of its own, which answers in order. */
export class WorkerThread {
  /** Both are as of the last reply. */
  isPoisoned = false;
  holdsRun = false;
  readonly #target: string;
  readonly #native: NativeThread;
  readonly #awaited: ((reply: Reply) => void)[] = [];
  /** The thread does not keep the process alive, so this does while a reply is due. */
  #keepAlive: NodeJS.Timeout | undefined;

  constructor(driver: { readonly path: string; readonly target: string }) {
    this.#target = driver.target;
    this.#native = new (chipAddon().ChipThread)(driver.path, (reply, poisoned, holdsRun) => {
      this.isPoisoned = poisoned;
      this.holdsRun = holdsRun;
      this.#awaited.shift()?.(reply);
      if (this.#awaited.length === 0) this.#keepAlive?.unref();
    });
  }

  send(request: Request): Promise<Reply> {
    this.#native.submit(...encode(request, this.#target));
    (this.#keepAlive ??= realSetTimeout(() => {}, LONGEST_TIMER_MS)).ref();
    return new Promise((resolve) => this.#awaited.push(resolve));
  }

  /** Replies that are still due never come. The thread frees what its worker has. */
  close(): void {
    this.#native.close();
    this.#awaited.length = 0;
    realClearTimeout(this.#keepAlive);
  }
}
