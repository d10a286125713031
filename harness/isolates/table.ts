/** One rig's instance of the WASM module that holds the state of isolates and ports. */
import type { SideContext, SideEvent } from '../core/declare/side.ts';
import { type WasmExports, type WasmInstance, WasmPool } from '../support/wasm.ts';
import { BAD_HANDLE } from './codes.ts';

// prettier-ignore
type Export =
  | 'spawn' | 'phaseOf' | 'begin' | 'terminate' | 'stop' | 'join' | 'setBusy' | 'openPort'
  | 'entangle' | 'follow' | 'setFlags' | 'post' | 'receive' | 'carry' | 'adopt' | 'close'
  | 'finishClose' | 'isIdle' | 'pendingEvents';

/** An isolate or a port. */
export interface EventSubject {
  /** Tells the module what only the embedder knows, before it lists the events. */
  refresh?(): void;
  eventFor(kind: number): Pick<SideEvent, 'actor' | 'label' | 'fire'>;
  /** The rig has closed. */
  abandon?(): void;
}

const WORDS_PER_EVENT = 3;
const pool = new WasmPool<WasmExports<Export>>('threads');

export class IsolateTable {
  readonly context: SideContext;
  /** @internal */
  readonly subjects = new Map<number, EventSubject>();
  /** @internal The port whose message is the step in hand. */
  delivering: EventSubject | undefined;
  #instance: WasmInstance<WasmExports<Export>> | undefined = pool.take();

  constructor(context: SideContext) {
    this.context = context;
  }

  get isOpen(): boolean {
    return this.#instance !== undefined;
  }

  /** @internal Code may use a worker long after its rig has closed, and then finds nothing. */
  read(name: Export, ...args: number[]): number {
    return this.#instance?.exports[name](...args) ?? BAD_HANDLE;
  }

  /** @internal */
  change(name: Export, ...args: number[]): number {
    this.wake();
    return this.read(name, ...args);
  }

  wake(): void {
    if (this.isOpen) this.context.wake();
  }

  /** The oldest first, which is the order of a plain test. */
  events(): SideEvent[] {
    if (this.#instance === undefined) return [];
    for (const subject of this.subjects.values()) subject.refresh?.();
    const length = this.read('pendingEvents') / WORDS_PER_EVENT;
    const { words, output } = this.#instance;
    return Array.from({ length }, (_, index) => output + index * WORDS_PER_EVENT)
      .map((at) => ({ kind: words[at]!, id: words[at + 1]!, since: words[at + 2]! }))
      .toSorted((a, b) => a.since - b.since)
      .map(({ kind, id }) => Object.assign(this.subjects.get(id)!.eventFor(kind), CALLS_BACK));
  }

  close(): void {
    if (this.#instance) pool.give(this.#instance);
    this.#instance = undefined;
    for (const subject of this.subjects.values()) subject.abandon?.();
    this.subjects.clear();
  }
}

const CALLS_BACK = { callsBack: true };
