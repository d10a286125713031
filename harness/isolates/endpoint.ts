/** One end of a channel. Message ports, IPC channels and a worker's reports are all built on it. */
import { captureContext } from '../support/async-context.ts';
import { EventKind, MAIN_THREAD, PortFlag } from './codes.ts';
import { currentIsolate, type Isolate, runIn } from './isolate.ts';
import type { IsolateTable, EventSubject } from './table.ts';

export interface Receiver<Message> {
  /** How a report words the arrival. Default: `delivers a message`. */
  describe?(message: Message): string;
  onMessage(message: Message): void;
  /** Without it, the closing of the channel is no step. */
  onClose?(): void;
}

const LAST_ROUND = ['', 'is closed before its next message has arrived'];

export class Endpoint<Message> {
  /** Its name in reports, which no other endpoint of the table has. */
  readonly name: string;
  #owner: Isolate | undefined;
  readonly #table: IsolateTable;
  readonly #id: number;
  readonly #inbox = new Map<number, Message>();
  #peer: Endpoint<Message> | undefined;
  #receiver: Receiver<Message> | undefined;
  #context = captureContext();
  #flags = 0;
  #endsRound = false;
  #disown: (() => void) | undefined;

  /** Without an `owner` it is the main thread's. */
  constructor(table: IsolateTable, name: string, owner: Isolate | undefined = currentIsolate()) {
    this.name = name;
    this.#table = table;
    this.#id = table.read('openPort', MAIN_THREAD);
    table.subjects.set(this.#id, this);
    this.adopt(owner);
  }

  get owner(): Isolate | undefined {
    return this.#owner;
  }

  get peer(): Endpoint<Message> | undefined {
    return this.#peer;
  }

  get isReferenced(): boolean {
    this.noteRead();
    return (this.#flags & PortFlag.Referenced) !== 0;
  }

  /** Whether it keeps its owner alive. */
  set isReferenced(isOn: boolean) {
    this.#setFlag(PortFlag.Referenced, isOn);
  }

  /** Until this is set, messages wait in its queue. */
  set receives(isOn: boolean) {
    this.#setFlag(PortFlag.Receives, isOn);
  }

  get receives(): boolean {
    return (this.#flags & PortFlag.Receives) !== 0;
  }

  get hasMessages(): boolean {
    return this.#inbox.size > 0 && this.#table.isOpen && this.#owner?.isEnding !== true;
  }

  /** Tells `dpor` that the current step depends on its state. */
  noteRead(): void {
    this.#table.context.noteRead();
  }

  entangle(peer: Endpoint<Message>): void {
    this.#peer = peer;
    peer.#peer = this;
    this.#table.read('entangle', this.#id, peer.#id);
  }

  /** It delivers nothing before `leader` has. */
  follow<Other>(leader: Endpoint<Other>): void {
    this.#table.read('follow', this.#id, leader.#id);
  }

  /** The receiver is called in its owner, and in the async context of this call. */
  attach(receiver: Receiver<Message>): void {
    this.#receiver = receiver;
    this.#context = captureContext();
    this.#setFlag(PortFlag.ReportsClose, receiver.onClose !== undefined);
  }

  /** Returns false if nobody is left to get it. */
  post(message: Message): boolean {
    const number = this.#table.change('post', this.#id);
    if (number > 0) this.#peer!.#inbox.set(number, message);
    return number > 0;
  }

  /** Takes the oldest message now, with no step. */
  take(): { readonly message: Message } | undefined {
    this.noteRead();
    const number = this.#table.read('receive', this.#id);
    if (number <= 0) return undefined;
    this.#table.wake();
    const message = this.#inbox.get(number)!;
    this.#inbox.delete(number);
    return { message };
  }

  /** Hands the receiver all that is waiting, with no microtask in between. */
  drain(): void {
    for (let next; (next = this.take());) this.#receiver!.onMessage(next.message);
  }

  /** It leaves its owner, inside the message that `sender` is about to post. */
  travelFrom<Other>(sender: Endpoint<Other>): void {
    this.#disown?.();
    this.#owner = this.#receiver = undefined;
    this.#flags = 0;
    this.#table.change('carry', this.#id, sender.#id);
  }

  adopt(owner: Isolate | undefined): void {
    const table = this.#table;
    this.#owner = owner;
    this.#disown?.();
    const isOfTable = owner?.table === table;
    // A forked child may have message ports, which another backend's table holds.
    const resource = { hasRef: () => this.isReferenced, end: () => this.discard() };
    this.#disown = isOfTable ? undefined : owner?.own(resource);
    if (table.change('adopt', this.#id, isOfTable ? owner.id : MAIN_THREAD) < 0) this.discard();
  }

  /** Node ends a round of deliveries, so closing it during one does not stop those that are queued. */
  close(): void {
    if (this.#table.delivering === this && this.hasMessages) {
      // Another thread's next message need not have arrived yet.
      const isLocal = this.#peer?.owner === this.#owner;
      this.#endsRound = isLocal || this.#table.context.choose(this.name, LAST_ROUND) === 0;
    }
    this.#table.change('close', this.#id);
  }

  /** Closes it without a word to its receiver. */
  discard(): void {
    this.#table.change('finishClose', this.#id);
    this.#table.subjects.delete(this.#id);
    this.#inbox.clear();
    this.#disown?.();
    this.#flags = 0;
  }

  /** @internal */
  eventFor(kind: number): ReturnType<EventSubject['eventFor']> {
    const receiver = this.#receiver!;
    const step = (label: string, work: () => void): ReturnType<EventSubject['eventFor']> => ({
      actor: this.name,
      label,
      fire: () => this.#context.runInAsyncScope(() => runIn(this.#owner, work)),
    });
    if (kind === EventKind.Close) {
      return step('closes', () => {
        if (this.#endsRound && this.receives) this.drain();
        this.discard();
        receiver.onClose!();
      });
    }
    const [oldest] = this.#inbox.values();
    return step(receiver.describe?.(oldest!) ?? 'delivers a message', () => {
      const table = this.#table;
      table.delivering = this;
      // A tick that a microtask queues runs once all microtasks have.
      void Promise.resolve().then(() =>
        process.nextTick(() => table.delivering === this && (table.delivering = undefined)),
      );
      receiver.onMessage(this.take()!.message);
    });
  }

  #setFlag(flag: number, isOn: boolean): void {
    this.#flags = isOn ? this.#flags | flag : this.#flags & ~flag;
    this.#table.change('setFlags', this.#id, this.#flags);
  }
}
