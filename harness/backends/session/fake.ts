/** The fake side. Its state and rules are in assembly/session; this file marshals and keeps time. */
import { resolve as resolvePath } from 'node:path';
import {
  type SideContext,
  UsageError,
  type WasmExports,
  type WasmInstance,
  WasmPool,
} from '../../backend.ts';
import type { Deadlines, SessionPlan, SessionResult } from './api.ts';
import { CODES, type Ending } from './codes.ts';
import {
  type CheckedReply,
  type Connection,
  DEFAULT_DEADLINES,
  type HostFault,
  type SessionEngine,
  type SessionOperation,
  stopEvent,
} from './engine.ts';
import {
  adapterThrew,
  HOST_UNAVAILABLE,
  hostCrashed,
  hostTimeout,
  protocolError,
  type RequestFailure,
  RUNTIME_FAILED,
  SessionError,
} from './error.ts';
import { LINE_LIMIT_BYTES, REPLY_TOO_LONG } from './lines.ts';
import { type SessionSide, sideOver } from './side.ts';
import { replySizeBytes } from './wire.ts';

/** docs/reference/abi/session.md gives each one's parameters. */
// prettier-ignore
type SessionExports = WasmExports<
  | 'start' | 'invoke' | 'stop' | 'expire' | 'crash' | 'runningHosts'
  | 'script' | 'alias' | 'takeNotices'
>;

type Send = (ticket: number, hostFault: number) => void;

interface AnswerListener {
  readonly ending: Ending;
  readonly token: number;
  readonly turns: Float64Array;
}

const pool = new WasmPool<SessionExports>('session');
const NOTICE_WORDS = 5;
const NO_TOKEN = 0;

class FakeSessionEngine implements SessionEngine {
  deadlines: Deadlines = DEFAULT_DEADLINES;
  readonly #context: SideContext;
  #leased: WasmInstance<SessionExports> | undefined = pool.take();
  /** The module knows a text only by its index here. */
  readonly #texts: string[] = [''];
  readonly #tokens = new Map<string, number>();
  readonly #unanswered = new Map<number, (answer: AnswerListener) => void>();
  readonly #timers = new Map<number, NodeJS.Timeout>();
  /** The deadline that each runtime last waited for, to name in its timeout. */
  readonly #limitsMs = new Map<number, number>();
  #lastTicket = 0;
  #lastId = 0;

  constructor(context: SideContext) {
    this.#context = context;
  }

  newId(): string {
    return `runtime-fake-${++this.#lastId}`;
  }

  async start(
    id: string,
    plan: SessionPlan,
    hostFault: HostFault | undefined,
  ): Promise<Connection> {
    const folder = plan.baseDir === undefined ? NO_TOKEN : this.#token(resolvePath(plan.baseDir));
    let handle = 0;
    const { ending } = await this.#request(hostFault, (...request) => {
      handle = this.#wasm.start(...request, folder, this.#token(id));
    });
    if (ending !== 'done') throw this.#errorFor('start', ending, handle);
    return this.#connect(handle);
  }

  #connect(handle: number): Connection {
    return {
      invoke: async ({ input }, hostFault) => {
        const outcome = await new Promise<SessionResult | RequestFailure>((resolve) => {
          this.#submit(
            hostFault,
            (...request) =>
              this.#wasm.invoke(...request, handle, this.#token(JSON.stringify(input))),
            (answer) => resolve(this.#readTurn(handle, answer)),
          );
        });
        if ('status' in outcome) return outcome;
        throw new SessionError('invoke', outcome);
      },
      stop: async (hostFault) => {
        const { ending } = await this.#request(hostFault, (...request) =>
          this.#wasm.stop(...request, handle),
        );
        if (ending === 'done') return stopEvent('running');
        if (ending === 'alreadyStopped') return stopEvent('stopped');
        if (ending === 'foundCrashed') return stopEvent('crashed');
        throw this.#errorFor('stop', ending, handle);
      },
      crash: () => {
        this.#wasm.crash(handle);
        this.#changed();
        return Promise.resolve();
      },
    };
  }

  /** Only this side knows a reply's size. It evicts at once, so that the next turn finds the host gone. */
  #readTurn(
    handle: number,
    { ending, token, turns }: AnswerListener,
  ): SessionResult | RequestFailure {
    if (ending !== 'done' && ending !== 'scripted')
      return this.#troubleOf('invoke', ending, handle);
    const result =
      ending === 'done'
        ? this.#resultOf(turns)
        : (JSON.parse(this.#texts[token]!) as SessionResult);
    if (replySizeBytes(result) <= LINE_LIMIT_BYTES) return result;
    // To later calls, an evicted runtime is the same as a stopped one.
    void this.#request(undefined, (...request) => this.#wasm.stop(...request, handle));
    return REPLY_TOO_LONG;
  }

  script(reply: CheckedReply): void {
    const [kind, token] =
      'text' in reply
        ? (['text', this.#token(reply.text)] as const)
        : 'result' in reply
          ? (['result', this.#token(JSON.stringify(reply.result))] as const)
          : (['throws', NO_TOKEN] as const);
    this.#wasm.script(CODES.Reply.indexOf(kind), token);
    this.#changed();
  }

  alias(id: string, target: string): boolean {
    const status = this.#wasm.alias(this.#token(id), this.#token(target));
    this.#changed();
    return status === 0;
  }

  runningHosts(): number {
    return this.#leased?.exports.runningHosts() ?? 0;
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
    if (this.#leased !== undefined) pool.give(this.#leased);
    this.#leased = undefined;
  }

  /** Once closed, the instance may be another rig's. */
  get #instance(): WasmInstance<SessionExports> {
    if (this.#leased !== undefined) return this.#leased;
    throw new UsageError('The session fake was used after its rig had closed.');
  }

  get #wasm(): SessionExports {
    return this.#instance.exports;
  }

  #token(text: string): number {
    let token = this.#tokens.get(text);
    if (token === undefined) this.#tokens.set(text, (token = this.#texts.push(text) - 1));
    return token;
  }

  #request(hostFault: HostFault | undefined, send: Send): Promise<AnswerListener> {
    return new Promise((resolve) => this.#submit(hostFault, send, resolve));
  }

  #submit(
    hostFault: HostFault | undefined,
    send: Send,
    onAnswer: (answer: AnswerListener) => void,
  ): void {
    this.#unanswered.set(++this.#lastTicket, onAnswer);
    send(this.#lastTicket, CODES.HostFault.indexOf(hostFault ?? 'none'));
    this.#takeNotices();
  }

  /** The module has run for a reason other than a call through the seam. */
  #changed(): void {
    this.#takeNotices();
    this.#context.wake();
  }

  #takeNotices(): void {
    const count = this.#wasm.takeNotices();
    const { output, words } = this.#instance;
    const answers = new Map<number, AnswerListener>();
    for (let at = output; at < output + count;) {
      const [notice, subject, code] = [words[at]!, words[at + 1]!, words[at + 2]!];
      const end = at + NOTICE_WORDS + words[at + 4]!;
      if (CODES.Notice[notice] === 'timer') {
        this.#setTimer(subject, CODES.Wait[code]!);
      } else {
        const turns = words.slice(at + NOTICE_WORDS, end);
        answers.set(subject, { ending: CODES.Ending[code]!, token: words[at + 3]!, turns });
      }
      at = end;
    }
    // Only now, since a listener may call the module, which overwrites the words.
    for (const [ticket, answer] of answers) {
      this.#unanswered.get(ticket)!(answer);
      this.#unanswered.delete(ticket);
    }
  }

  /** On the global timers, so that a search, `useClock` or a runner's fake timers move it. */
  #setTimer(handle: number, wait: keyof Deadlines | 'none'): void {
    clearTimeout(this.#timers.get(handle));
    this.#timers.delete(handle);
    if (wait === 'none') return;
    const limitMs = this.deadlines[wait];
    if (wait !== 'graceMs') this.#limitsMs.set(handle, limitMs);
    const expire = (): void => {
      if (this.#leased === undefined) return;
      this.#wasm.expire(handle);
      this.#changed();
    };
    this.#timers.set(handle, setTimeout(expire, limitMs));
  }

  #resultOf(turns: Float64Array): SessionResult {
    const messages: object[] = [];
    let response = '';
    for (let at = 0; at < turns.length; at += 2) {
      const [json, reply] = [this.#texts[turns[at]!]!, turns[at + 1]!];
      const input: unknown = JSON.parse(json);
      const echo = `echo: ${typeof input === 'string' ? input : json}`;
      response = reply === NO_TOKEN ? echo : this.#texts[reply]!;
      messages.push({ role: 'user', content: input }, { role: 'assistant', content: response });
    }
    return { status: 'succeeded', output: { response, messages } };
  }

  #errorFor(op: SessionOperation, ending: Ending, handle: number): SessionError {
    return new SessionError(op, this.#troubleOf(op, ending, handle));
  }

  #troubleOf(op: SessionOperation, ending: Ending, handle: number): RequestFailure {
    const troubles: Partial<Record<Ending, RequestFailure>> = {
      adapterFailed: adapterThrew(op),
      runtimeFailed: RUNTIME_FAILED,
      hostCrashed: hostCrashed('the host has exited, or closed its stdin'),
      hostTimeout: hostTimeout(this.#limitsMs.get(handle) ?? 0),
      protocolError: protocolError('the reply is not JSON'),
      hostUnavailable: HOST_UNAVAILABLE,
    };
    return troubles[ending]!;
  }
}

export function openFake(context: SideContext): SessionSide {
  return sideOver(new FakeSessionEngine(context), 'sessions: the WASM fake');
}
