/**
 * The line to one host, and the place where mishaps are staged. They need no help from the host,
 * so they work with any command, and the client above cannot tell them from the real thing.
 */
import { settlesWithin } from '../../core/real-time.ts';
import { DEFAULT_DEADLINES, type Mishap, type Operation } from './driver.ts';
import { adapterThrew, hostCrashed, RUNTIME_FAILED, type Trouble } from './error.ts';
import type { HostProcess } from './host-process.ts';
import { type Message, type Outcome, readReply } from './wire.ts';

export class Link {
  readonly host: HostProcess;
  /** Nothing reaches the host any more, not even the end of its input. */
  #deaf = false;
  /** The adapter has thrown in a turn by a mishap, which the host knows nothing of. */
  #poisoned = false;
  #withheld: Promise<unknown> | undefined;
  #onCrash: (() => void) | undefined;

  constructor(host: HostProcess) {
    this.host = host;
  }

  get isReachable(): boolean {
    return !this.#deaf && !this.host.isBroken;
  }

  async exchange(message: Message, mishap: Mishap | undefined): Promise<Outcome> {
    if (mishap === 'crashes') await this.host.kill();
    if (this.host.isBroken) return this.#silence(message);
    if (this.#deaf || mishap === 'closesStdin') {
      this.#deaf = true;
      return hostCrashed('the host closed its stdin');
    }
    if (mishap === 'hangs') {
      this.#deaf = true;
      return this.#silence(message);
    }
    const served = this.#serve(message, mishap === 'failed');
    if (mishap === 'late') {
      this.#withheld = served;
      // The host exits after a stop, which must not cut the wait short.
      await new Promise<void>((resolve) => (this.#onCrash = resolve));
      return this.#silence(message);
    }
    const outcome = await served;
    if (mishap !== 'brokenLine') return outcome;
    return readReply(message.operation, `{"operation":"${message.operation}","outco`);
  }

  async #serve(message: Message, throws: boolean): Promise<Outcome> {
    const { operation } = message;
    if (throws) {
      this.#poisoned = true;
      return adapterThrew(operation);
    }
    if (operation === 'invoke' && this.#poisoned) return RUNTIME_FAILED;
    return this.#read(operation, this.host.exchange(JSON.stringify(message)));
  }

  /** Ends only if the host does. */
  #silence({ operation }: Message): Promise<Outcome> {
    return this.#read(operation, this.host.nextLine());
  }

  async #read(operation: Operation, heard: Promise<string | Trouble>): Promise<Outcome> {
    const line = await heard;
    return typeof line === 'string' ? readReply(operation, line) : line;
  }

  async crash(): Promise<void> {
    await this.host.kill();
    this.#onCrash?.();
  }

  /** Resolves once the host is gone. */
  async end(graceMs: number): Promise<void> {
    // A late request takes effect, however short its deadline and however slow the machine.
    if (this.#withheld) await settlesWithin(this.#withheld, DEFAULT_DEADLINES.stopMs);
    if (!this.#deaf) this.host.closeInput();
    await this.host.reap(graceMs);
  }
}
