/** The client of one host: one request at a time, each under its deadline. */
import { nextTurn } from '../../core/real-time.ts';
import type {
  Deadlines,
  SessionPlan,
  SessionRequest,
  SessionResult,
  SessionStopEvent,
} from './api.ts';
import { type Connection, type Mishap, type Operation, stopEvent } from './driver.ts';
import { HOST_UNAVAILABLE, SessionError, type Trouble } from './error.ts';
import type { Link } from './link.ts';
import {
  invokeMessage,
  type Message,
  type Outcome,
  resultOf,
  startMessage,
  stopMessage,
} from './wire.ts';

/** After these, the next line from the host may be the answer to an earlier request. */
const OUT_OF_STEP = ['host_timeout', 'protocol_error'];

export class Client implements Connection {
  readonly #id: string;
  readonly #link: Link;
  readonly #deadlines: () => Deadlines;
  #queue: Promise<unknown> | undefined;
  #stopRequested = false;
  #evicted = false;

  constructor(id: string, link: Link, deadlines: () => Deadlines) {
    this.#id = id;
    this.#link = link;
    this.#deadlines = deadlines;
  }

  async start(plan: SessionPlan, mishap?: Mishap): Promise<void> {
    const outcome = await this.#exchange(startMessage(this.#id, plan), mishap);
    if ('output' in outcome) return;
    await this.#evict();
    throw await this.#errorFor('start', outcome);
  }

  async invoke(request: SessionRequest, mishap?: Mishap): Promise<SessionResult> {
    if (this.#stopRequested) throw new SessionError('invoke', HOST_UNAVAILABLE);
    return this.#inTurn(async () => {
      if (this.#evicted) throw new SessionError('invoke', HOST_UNAVAILABLE);
      const outcome = await this.#exchange(invokeMessage(this.#id, request), mishap);
      if ('output' in outcome) return resultOf(outcome.output);
      // Within this turn, so that the next one finds the host evicted.
      if (OUT_OF_STEP.includes(outcome.code)) await this.#evict();
      throw await this.#errorFor('invoke', outcome);
    });
  }

  async stop(mishap?: Mishap): Promise<SessionStopEvent> {
    if (this.#stopRequested) return stopEvent('stopped');
    this.#stopRequested = true;
    return this.#inTurn(async () => {
      if (this.#evicted) return stopEvent('stopped');
      const outcome = await this.#exchange(stopMessage(this.#id), mishap);
      await this.#evict();
      if ('output' in outcome) return stopEvent('running');
      if (outcome.code === 'host_crashed') return stopEvent('crashed');
      throw await this.#errorFor('stop', outcome);
    });
  }

  crash(): Promise<void> {
    return this.#link.crash();
  }

  /** With nothing ahead of it, the work begins at once, under the deadlines of the moment. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue?.then(work) ?? work();
    const leave = (): void => {
      if (this.#queue === done) this.#queue = undefined;
    };
    const done = (this.#queue = result.then(leave, leave));
    return result;
  }

  #exchange(message: Message, mishap: Mishap | undefined): Promise<Outcome> {
    return this.#link.exchange(message, this.#deadlines()[`${message.operation}Ms`], mishap);
  }

  #evict(): Promise<void> {
    this.#evicted = true;
    return this.#link.end(this.#deadlines().graceMs);
  }

  async #errorFor(op: Operation, trouble: Trouble): Promise<SessionError> {
    // What the host logged before it replied comes through another pipe, perhaps a turn later.
    await nextTurn();
    await nextTurn();
    return new SessionError(op, trouble, this.#link.host.stderr);
  }
}
