import type { ChipChildCommand, ChipChildResult, ChipApi } from 'stuntrig';
import type { Engine } from './engine.ts';
import { Mailbox } from './mailbox.ts';

export class Overdue extends Error {
  override readonly name = 'Overdue';
}

export interface ChildrenOptions {
  /** For all of them together to start, and again to exit. Default: 30 s. It may be `Infinity`. */
  readonly deadlineMs?: number;
  readonly stickyShutdown?: boolean;
}

/** Resolves to whether `work` was done in time. */
async function within(limitMs: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    if (limitMs !== Infinity) timer = setTimeout(resolve, limitMs, false);
  });
  try {
    return await Promise.race([work.then(() => true), late]);
  } finally {
    clearTimeout(timer);
  }
}

/** One child process for each device. */
export class Children implements Engine {
  readonly size: number;
  /** By rank. A child that has not been seen to exit keeps its mailbox. */
  readonly mailboxes = new Map<number, Mailbox>();
  readonly #api: ChipApi;
  readonly #devices: readonly number[];
  readonly #deadlineMs: number;
  readonly #stickyShutdown: boolean | undefined;
  #starts: Promise<void>[] = [];

  constructor(api: ChipApi, devices: readonly number[], options: ChildrenOptions = {}) {
    this.size = devices.length;
    this.#api = api;
    this.#devices = devices;
    this.#deadlineMs = options.deadlineMs ?? 30_000;
    this.#stickyShutdown = options.stickyShutdown;
  }

  async start(): Promise<void> {
    for (const [rank, device] of this.#devices.entries()) {
      const child = await this.#api.spawnChild(device, { stickyShutdown: this.#stickyShutdown });
      this.mailboxes.set(rank, new Mailbox(this.#api, child));
    }
    this.#starts = [...this.mailboxes.values()].map((mailbox) => mailbox.ready());
    if (await within(this.#deadlineMs, Promise.all(this.#starts))) return;
    throw new Overdue(`The children were not all ready in ${this.#deadlineMs} ms.`);
  }

  send(rank: number, command: ChipChildCommand): Promise<ChipChildResult> {
    return this.mailboxes.get(rank)!.send(command);
  }

  /** All are signalled before any is waited for, so that they exit side by side. */
  async stop(): Promise<void> {
    for (const mailbox of this.mailboxes.values()) await mailbox.terminate();
    const exited = new Set<number>();
    const exits = [...this.mailboxes].map(([rank, it]) => it.exited().then(() => exited.add(rank)));
    await within(this.#deadlineMs, Promise.all(exits));
    for (const rank of exited) await this.#release(rank);
    if (this.mailboxes.size === 0) return;
    const survivors = [...this.mailboxes.keys()].join(', ');
    throw new Overdue(`These children did not exit in ${this.#deadlineMs} ms: ${survivors}.`);
  }

  /** A child that is still starting would not hear a shutdown. */
  async abort(): Promise<void> {
    for (const { child } of this.mailboxes.values()) await this.#api.kill(child);
    await Promise.allSettled(this.#starts.splice(0));
    for (const rank of this.mailboxes.keys()) await this.#release(rank);
  }

  async #release(rank: number): Promise<void> {
    await this.mailboxes.get(rank)!.release();
    this.mailboxes.delete(rank);
  }
}
