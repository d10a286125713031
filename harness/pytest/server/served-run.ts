/**
 * An explored run whose code is in the client. Each of its threads stops at a request, and goes on
 * only when a step delivers the reply. The server reads synchronously until that thread stops again,
 * so to the explorer the client's code is part of the step.
 */
import type { Origin } from '../../core/findings.ts';
import type { Probe } from '../../core/seam/pacer.ts';
import type { VirtualTimer } from '../../explore/shims/clock.ts';
import { currentContext } from '../../explore/shims/context.ts';
import { UsageError } from '../../support/errors.ts';
import { hashText } from '../../support/hash.ts';
import {
  type ClientFrame,
  type Handlers,
  NO_REPLY,
  type ClientRequest,
  siteOf,
} from './messages.ts';
import { type Pending, ServedRig } from './served-rig.ts';

/** The thread that started the search, which begins and ends each run. */
export const DRIVER = 0;
const SCENARIO = 1;
/** A daemon thread may never end. After the scenario it gets this many turns to finish its work. */
const DAEMON_TURNS = 200;

interface Strand {
  readonly name: string | undefined;
  turnsLeft?: number;
  /** Whether the client's process would wait for it before it exits, as of its last `park`. */
  mustEnd?: boolean;
  end?: (error: unknown) => void;
  /** While it is parked: makes its next step ready. */
  wake?: (() => void) | undefined;
}

/** To `dpor`, a `step` may touch anything, and a `word` only what it reports. */
const kindOf = (tame: boolean | undefined): 'word' | 'step' => (tame ? 'word' : 'step');

export class ServedRun extends ServedRig {
  readonly #context = currentContext()!;
  readonly #strands = new Map<number, Strand>();
  #hasReturned = false;
  #isHalted = false;

  /** Settles as the client's scenario does. */
  start(): Promise<void> {
    const { pacer, trace } = this.rig.state;
    this.#context.clock.runOnWhile(() =>
      [...this.#strands.values()].some((it) => it.mustEnd && it.wake),
    );
    this.rig.onClose(() => this.#serve(DRIVER, () => ({ closeRun: true })));
    const ended = this.#follow(SCENARIO, undefined).finally(() => (this.#hasReturned = true));
    const startRun = { rig: this.id, detailed: !!trace, tracksAccesses: !!pacer.accesses };
    this.#serve(DRIVER, () => ({ startRun }));
    return ended;
  }

  protected deliver(id: number, reply: Pending): void {
    const strand = this.#strands.get(id);
    if (this.#hasReturned && strand?.turnsLeft !== undefined && strand.turnsLeft-- <= 0) return;
    // The client's code must not run within the seam's or the scheduler's own frames.
    void Promise.resolve().then(
      () => this.rig.state.closed || this.#isHalted || this.#serve(id, reply),
    );
  }

  /** Lets the client run until all its threads wait. */
  #serve(to: number, first: Pending): void {
    this.client.active = this;
    for (let reply: Pending | undefined = first; reply;) {
      this.client.send({ ...reply(), to, nowMs: this.#context.clock.elapsedMs });
      const request = this.client.receive();
      for (const note of request.notes ?? []) {
        const ready = this.#take(note);
        if (ready && note['awaited']) this.deliver(note.strand, ready);
      }
      reply = this.#take(request);
      to = request.strand;
    }
  }

  #take(request: ClientRequest): Pending | undefined {
    const strand = this.#strand(request.strand);
    this.rig.state.pacer.continueThread!(strand, false);
    return this.dispatch(request, request.actor ?? strand.name);
  }

  #strand(id: number): Strand {
    if (!this.#strands.has(id)) this.#strands.set(id, { name: undefined });
    return this.#strands.get(id)!;
  }

  /** Gives the current step to a new strand, and settles when that has ended. */
  #follow(id: number, name: string | undefined, strand: Strand = { name }): Promise<void> {
    this.#strands.set(id, strand);
    this.rig.state.pacer.continueThread!(strand, true);
    if (id !== SCENARIO) this.deliver(id, () => ({}));
    return new Promise((resolve, reject) => {
      strand.end = (error) => (error === undefined ? resolve() : reject(error));
    });
  }

  protected readonly handlers: Handlers = {
    pass: () => NO_REPLY,
    step: (request) => this.#step(request),
    park: (request) => this.#park(request),
    wake: ({ target }) => this.#strand(target).wake?.(),
    touch: ({ key, write }) =>
      this.rig.state.pacer.accesses?.touch({ scope: 'a lock', part: key, write }),
    idle: () => this.rig.idle(),
    trace: ({ text }) => this.rig.state.trace?.add(this.rig.state.origin(), text),
    now: () => this.#context.clock.read(),
    spawn: (request) => this.#spawn(request),
    concurrently: async ({ actors }) => {
      const entries = (actors as [string, number][]).map(([name, id]) => [
        name,
        () => this.#follow(id, name),
      ]);
      await this.rig.concurrently(Object.fromEntries(entries));
    },
    end: ({ strand, error }) =>
      this.#strand(strand).end!(error ? this.values.decodeError(error) : undefined),
    stray: ({ error, kind }) => this.#recordStray(this.values.decodeError(error), kind),
    halt: ({ kind, message, stack }) => {
      const { ledger, caller } = this.rig.state;
      const evidence = (stack as ClientFrame[]).map((frame, depth) => ({
        role: depth === 0 ? 'at' : 'from',
        origin: { site: siteOf([frame]), actor: depth === 0 ? caller!.actor : undefined },
      }));
      ledger.record(kind, message, evidence);
      this.#isHalted = true;
      this.#context.run!.halt!();
      return NO_REPLY;
    },
  };

  /** With `polls`, the thread only looks at something, so a loop of such steps waits for the others. */
  #step({ label, text, place, polls, tame }: ClientRequest): Promise<void> {
    const { state } = this.rig;
    const origin = state.origin();
    const probe: Probe | undefined = polls && { key: hashText(place ?? label), version: () => 0 };
    return new Promise((resolve) => {
      const run = (): void => {
        if (probe) state.pacer.polls!.noteRead(probe, 0);
        if (text !== null) state.trace?.add(origin, text ?? label);
        resolve();
      };
      state.pacer.schedule({ kind: kindOf(tame), name: label, location: place, probe, run });
    });
  }

  /** Resolves to true after a `wake`, or to false once the time is up. */
  #park({ strand: id, text, place, timeoutMs, tame, mustEnd }: ClientRequest): Promise<boolean> {
    const { state } = this.rig;
    const strand = this.#strand(id);
    strand.mustEnd = mustEnd;
    const origin: Origin = state.origin();
    if (text !== undefined) state.trace?.add(origin, text);
    return new Promise((resolve) => {
      const timeOut = (): void => {
        strand.wake = undefined;
        resolve(false);
      };
      const timer: VirtualTimer | undefined =
        timeoutMs === undefined ? undefined : this.#context.clock.set(timeOut, timeoutMs, 'sleep');
      const run = (): void => {
        if (text !== undefined) state.trace?.add(origin, 'wakes');
        resolve(true);
      };
      strand.wake = () => {
        strand.wake = undefined;
        timer?.close();
        state.pacer.continueThread!(strand, false);
        state.pacer.schedule({ kind: kindOf(tame), name: 'wake', location: place, run });
      };
    });
  }

  #spawn({ target, name, daemon }: ClientRequest): void {
    const { state, actors } = this.rig;
    const strand: Strand = { name, ...(daemon && { turnsLeft: DAEMON_TURNS }) };
    const threads = (actors.threads ??= new Set());
    const run = (): void => {
      state.trace?.add({ actor: name }, 'starts');
      threads.add(strand);
      void this.#follow(target, name, strand)
        .catch((error: unknown) => this.#recordStray(error, 'assertion', name))
        .then(() => threads.delete(strand));
    };
    // A thread's own name may differ from run to run, and a token stores the step's.
    state.pacer.schedule({ kind: 'start', name: 'thread', run });
  }

  #recordStray(error: unknown, kind: string, actor?: string): void {
    if (error instanceof UsageError) this.#context.run!.onStray('uncaughtException', error);
    else this.rig.actors.recordThrow(error, actor, kind);
  }
}
