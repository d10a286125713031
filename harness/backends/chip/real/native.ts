/** The addon's exports for chips, from native/chip/binding.cpp. */
import { loadAddon, realClearTimeout, realSetTimeout } from '../../../backend.ts';
import { type ChipReply, type ChipRequest, NO_BYTES, wordsOf } from '../engine.ts';

export interface NativeChild {
  pid(): number;
  load(word: number): number;
  store(word: number, value: number): void;
  storeCommand(words: number[], payload: Uint8Array): number;
  loadReply(): ChipReply;
  /** Whether it will do nothing more until its parent does something. */
  isQuiet(): boolean;
  kill(): void;
  orphan(): void;
  /** Kills and reaps it if need be, and unmaps its mailbox. */
  close(): void;
}

export interface NativeThread {
  submit(words: number[], payload: Uint8Array): void;
  close(): void;
}

export type ReplyListener = (reply: ChipReply, poisoned: boolean, holdsRun: boolean) => void;

/** Starts a worker's thread on the driver at `path`. */
export type StartThread = (path: string, onReply: ReplyListener) => NativeThread;

export interface ChipAddon {
  ChipThread: new (path: string, onReply: ReplyListener) => NativeThread;
  ChipChild: new (command: string[], holds: number) => NativeChild;
}

export function chipAddon(): ChipAddon {
  return loadAddon() as unknown as ChipAddon;
}

/** A request as the addon takes it. Of a callable that is its name, and its code for `target`. */
export function encode(request: ChipRequest, target: string): [number[], Uint8Array] {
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
  readonly #awaited: ((reply: ChipReply) => void)[] = [];
  /** The thread does not keep the process alive, so this does while a reply is due. */
  #keepAlive: NodeJS.Timeout | undefined;

  constructor(
    driver: { readonly path: string; readonly target: string },
    start: StartThread = (path, onReply) => new (chipAddon().ChipThread)(path, onReply),
  ) {
    this.#target = driver.target;
    this.#native = start(driver.path, (reply, poisoned, holdsRun) => {
      this.isPoisoned = poisoned;
      this.holdsRun = holdsRun;
      this.#awaited.shift()?.(reply);
      if (this.#awaited.length === 0) this.#keepAlive?.unref();
    });
  }

  send(request: ChipRequest): Promise<ChipReply> {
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
