/**
 * The line to one host, and the place where faults are injected. They need no help from the host,
 * so they work with any command, and the client above cannot tell them from the real thing.
 *
 * A wait for the host is on real time, and `rig.idle()` waits for it too. An injected wait is as on
 * the fake: it is on the global timers, which a test may move, and the rig can be idle meanwhile.
 */
import { settlesWithin } from '../../../backend.ts';
import { DEFAULT_DEADLINES, type HostFault } from '../engine.ts';
import { adapterThrew, hostCrashed, hostTimeout, RUNTIME_FAILED } from '../error.ts';
import { type Message, readReply, type RequestOutcome } from '../wire.ts';
import type { HostProcess } from './host-process.ts';

export class HostLink {
  readonly host: HostProcess;
  readonly #outside: (work: Promise<unknown>) => void;
  /** Nothing reaches the host any more, not even the end of its input. */
  #deaf = false;
  /** The adapter has thrown by a fault, which the host knows nothing of. */
  #poisoned = false;
  #withheld: Promise<unknown> | undefined;
  #interrupt: (() => void) | undefined;

  constructor(host: HostProcess, outside: (work: Promise<unknown>) => void) {
    this.host = host;
    this.#outside = outside;
  }

  async exchange(
    message: Message,
    limitMs: number,
    hostFault: HostFault | undefined,
  ): Promise<RequestOutcome> {
    const { operation } = message;
    if (hostFault === 'crashes') await this.crash();
    if (this.host.isBroken) return this.#real(this.host.whyBroken());
    if (this.#deaf || hostFault === 'closesStdin') {
      this.#deaf = true;
      return hostCrashed('the host closed its stdin');
    }
    if (hostFault === 'failed') {
      this.#poisoned = true;
      return adapterThrew(operation);
    }
    if (hostFault === 'hangs' || hostFault === 'late') {
      if (hostFault === 'hangs') this.#deaf = true;
      else this.#withheld = this.#send(message, DEFAULT_DEADLINES[`${operation}Ms`]);
      const interrupted = await this.#stall(limitMs);
      return interrupted ? this.#real(this.host.whyBroken()) : hostTimeout(limitMs);
    }
    const outcome = await this.#send(message, limitMs);
    if (hostFault !== 'brokenLine') return outcome;
    return readReply(operation, `{"operation":"${operation}","outco`);
  }

  /** Resolves once the host is gone. */
  async end(graceMs: number): Promise<void> {
    // A late request takes effect, however short its deadline and however slow the machine.
    await this.#withheld;
    if (this.#deaf && this.host.isRunning) {
      await this.#stall(graceMs);
      await this.crash();
    } else {
      await this.close(graceMs);
    }
  }

  crash(): Promise<void> {
    this.#interrupt?.();
    return this.#real(this.host.kill());
  }

  /** Ends the host with no regard for what was injected. */
  close(graceMs: number): Promise<void> {
    this.#deaf = false;
    this.#interrupt?.();
    return this.#real(this.host.end(graceMs));
  }

  async #send(message: Message, limitMs: number): Promise<RequestOutcome> {
    if (message.operation === 'invoke' && this.#poisoned) return RUNTIME_FAILED;
    const answer = this.host.exchange(JSON.stringify(message));
    if (!(await this.#real(settlesWithin(answer, limitMs)))) return hostTimeout(limitMs);
    const line = await answer;
    return typeof line === 'string' ? readReply(message.operation, line) : line;
  }

  #real<T>(work: Promise<T>): Promise<T> {
    this.#outside(work);
    return work;
  }

  /** Resolves to whether the end of the host cut the wait short. */
  #stall(limitMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => resolve(false), limitMs);
      this.#interrupt = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }
}
