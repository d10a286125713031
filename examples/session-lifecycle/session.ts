/** A conversation over one runtime: one turn at a time, and one way out however it ends. */
/// <reference lib="esnext.disposable" />
import {
  type SessionApi,
  SessionError,
  type SessionPlan,
  type SessionResult,
  type SessionRuntime,
} from 'stuntrig';

export type Status = 'active' | 'stopped' | 'cancelled' | 'failed';

export interface Message {
  readonly role: string;
  readonly content: unknown;
}

export type StreamItem =
  | { readonly type: 'message'; readonly message: Message }
  | { readonly type: 'result'; readonly result: SessionResult };

export interface Options {
  readonly signal?: AbortSignal | undefined;
}

/** The session is in no state for that call. */
export class SessionRefused extends Error {}
export class SessionCancelled extends Error {}

interface Turn {
  /** Fulfils once the runtime has answered, which may be long after the caller has left. */
  readonly over: Promise<unknown>;
  readonly cancellation: AbortController;
}

export class Session implements AsyncDisposable {
  readonly #api: SessionApi;
  readonly #runtime: SessionRuntime;
  #status: Status = 'active';
  #messages: readonly Message[] = [];
  #turn: Turn | undefined;
  #closing: Promise<void> | undefined;

  private constructor(api: SessionApi, runtime: SessionRuntime) {
    this.#api = api;
    this.#runtime = runtime;
  }

  /** An abort rejects at once. A runtime that starts after that has no owner, and is stopped. */
  static async open(api: SessionApi, plan: SessionPlan, options: Options = {}): Promise<Session> {
    options.signal?.throwIfAborted();
    const starting = api.start(plan);
    try {
      return new Session(api, await unlessAborted(starting, options.signal));
    } catch (error) {
      starting.then((runtime) => persist(() => api.stop(runtime))).catch(ignore);
      throw error;
    }
  }

  /** One turn on a runtime of its own, which is stopped whatever happens. */
  static async run(
    api: SessionApi,
    plan: SessionPlan,
    input: unknown,
    options: Options = {},
  ): Promise<SessionResult> {
    const session = await Session.open(api, plan, options);
    return session.conclude(input, options);
  }

  get status(): Status {
    return this.#status;
  }

  /** Whether there is nothing left to clean up. A failed session still has its runtime. */
  get isClosed(): boolean {
    return this.#status === 'stopped' || this.#status === 'cancelled';
  }

  get runtimeId(): string {
    return this.#runtime.id;
  }

  /** The transcript, as the adapter last reported it. */
  get messages(): readonly Message[] {
    return this.#messages;
  }

  /** Runs one turn. An abort cancels the session, since the runtime cannot take a turn back. */
  async invoke(input: unknown, { signal }: Options = {}): Promise<SessionResult> {
    signal?.throwIfAborted();
    if (this.#status !== 'active') throw new SessionRefused(`The session is ${this.#status}.`);
    if (this.#closing) throw new SessionRefused('The session is closing.');
    if (this.#turn) throw new SessionRefused('A turn is in flight.');

    const cancellation = new AbortController();
    const answer = this.#ask(input, cancellation.signal).finally(() => (this.#turn = undefined));
    this.#turn = { over: answer.catch(ignore), cancellation };
    // Nobody awaits this cancel. If it fails, the session stays open for another try.
    const onAbort = (): void => void this.#cancel(signal?.reason).catch(ignore);
    signal?.addEventListener('abort', onAbort);
    try {
      return await unlessAborted(answer, cancellation.signal);
    } finally {
      signal?.removeEventListener('abort', onAbort);
    }
  }

  /** Runs one turn, then yields the messages that it added and at last its result. */
  async *stream(input: unknown, options: Options = {}): AsyncGenerator<StreamItem> {
    const known = this.#messages.length;
    const result = await this.invoke(input, options);
    for (const message of this.#messages.slice(known)) yield { type: 'message', message };
    yield { type: 'result', result };
  }

  /** Runs a last turn, and closes the session whatever happens. */
  async conclude(input: unknown, options: Options = {}): Promise<SessionResult> {
    let result: SessionResult;
    try {
      result = await this.invoke(input, options);
    } catch (error) {
      // The turn's error says what went wrong. A failed cleanup must not replace it.
      await this[Symbol.asyncDispose]().catch(ignore);
      throw error;
    }
    await this[Symbol.asyncDispose]();
    return result;
  }

  /** Ends a session that is between turns. If it rejects, it can be called again. */
  async stop(): Promise<void> {
    if (this.isClosed) return;
    if (this.#turn && !this.#closing) throw new SessionRefused('A turn is in flight: cancel it.');
    await this.#close('stopped');
  }

  /** Rejects the turn in flight at once, lets the runtime finish it unheard, then stops. */
  cancel(): Promise<void> {
    return this.#cancel(new SessionCancelled('The session was cancelled.'));
  }

  /** Stops or cancels, whichever fits. */
  [Symbol.asyncDispose](): Promise<void> {
    return persist(() => (this.#turn ? this.cancel() : this.stop()));
  }

  async #ask(input: unknown, cancelled: AbortSignal): Promise<SessionResult> {
    try {
      const result = await this.#api.invoke(this.#runtime, { input });
      const messages = (result.output as { messages?: unknown } | null)?.messages;
      if (Array.isArray(messages) && !cancelled.aborted) this.#messages = messages as Message[];
      return result;
    } catch (error) {
      this.#status = 'failed';
      throw error;
    }
  }

  async #cancel(reason: unknown): Promise<void> {
    if (this.isClosed) return;
    this.#turn?.cancellation.abort(reason);
    await this.#close('cancelled');
  }

  /** Those who come while it is under way share it, and the first decides the status. */
  #close(status: Status): Promise<void> {
    this.#closing ??= this.#stopRuntime(status).finally(() => (this.#closing = undefined));
    return this.#closing;
  }

  async #stopRuntime(status: Status): Promise<void> {
    if (status === 'cancelled' && this.#turn) await this.#turn.over;
    try {
      await this.#api.stop(this.#runtime);
      this.#status = status;
    } catch (error) {
      // The runtime may be gone or not, so only another stop is safe.
      this.#status = 'failed';
      throw error;
    }
  }
}

const RETRIES = 100;
const RETRY_MS = 100;

/** For the last owner of a runtime, after whom nobody could try again. */
async function persist(cleanup: () => Promise<unknown>): Promise<void> {
  for (let retries = 0; ; retries++) {
    try {
      await cleanup();
      return;
    } catch (error) {
      if (!(error instanceof SessionError && error.retryable) || retries === RETRIES) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

function ignore(): void {}
