/** The client of one host: one request at a time, each under its deadline. */
import { nextTurn } from '../../../backend.ts';
import type {
  Deadlines,
  SessionPlan,
  SessionRequest,
  SessionResult,
  SessionStopEvent,
} from '../api.ts';
import { type Connection, type HostFault, type SessionOperation, stopEvent } from '../engine.ts';
import { HOST_UNAVAILABLE, type RequestFailure, SessionError } from '../error.ts';
import {
  invokeMessage,
  type Message,
  type RequestOutcome,
  resultOf,
  startMessage,
  stopMessage,
} from '../wire.ts';
import type { HostLink } from './link.ts';

/** After these, the next line from the host may be the answer to an earlier request. */
const OUT_OF_STEP = ['host_timeout', 'protocol_error'];

export class Client implements Connection {
  readonly #id: string;
  readonly #link: HostLink;
  readonly #deadlines: () => Deadlines;
  #queue: Promise<unknown> | undefined;
  #stopRequested = false;
  #evicted = false;

  constructor(id: string, link: HostLink, deadlines: () => Deadlines) {
    this.#id = id;
    this.#link = link;
    this.#deadlines = deadlines;
  }

  async start(plan: SessionPlan, hostFault?: HostFault): Promise<void> {
    const outcome = await this.#exchange(startMessage(this.#id, plan), hostFault);
    if ('output' in outcome) return;
    await this.#evict();
    throw await this.#errorFor('start', outcome);
  }

  async invoke(request: SessionRequest, hostFault?: HostFault): Promise<SessionResult> {
    if (this.#stopRequested) throw new SessionError('invoke', HOST_UNAVAILABLE);
    return this.#inTurn(async () => {
      if (this.#evicted) throw new SessionError('invoke', HOST_UNAVAILABLE);
      const outcome = await this.#exchange(invokeMessage(this.#id, request), hostFault);
      if ('output' in outcome) return resultOf(outcome.output);
      // Within this turn, so that the next one finds the host evicted.
      if (OUT_OF_STEP.includes(outcome.code)) await this.#evict();
      throw await this.#errorFor('invoke', outcome);
    });
  }

  async stop(hostFault?: HostFault): Promise<SessionStopEvent> {
    if (this.#stopRequested) return stopEvent('stopped');
    this.#stopRequested = true;
    return this.#inTurn(async () => {
      if (this.#evicted) return stopEvent('stopped');
      const outcome = await this.#exchange(stopMessage(this.#id), hostFault);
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

  #exchange(message: Message, hostFault: HostFault | undefined): Promise<RequestOutcome> {
    return this.#link.exchange(message, this.#deadlines()[`${message.operation}Ms`], hostFault);
  }

  #evict(): Promise<void> {
    this.#evicted = true;
    return this.#link.end(this.#deadlines().graceMs);
  }

  async #errorFor(op: SessionOperation, failure: RequestFailure): Promise<SessionError> {
    // What the host logged before it replied comes through another pipe, perhaps a turn later.
    await nextTurn();
    await nextTurn();
    return new SessionError(op, failure, this.#link.host.stderr);
  }
}
