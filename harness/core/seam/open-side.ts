/** The far end of the seam: one side of one backend, fake, real or stubs, opened for one rig. */
import { hashText, mix } from '../../support/hash.ts';
import { ownPromise } from '../../support/values.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import type { SideEvent, SideParts } from '../declare/side.ts';
import { ANYTHING } from '../ledger/progress.ts';
import { type Mode, modeOf } from '../settings.ts';
import { Boundary } from './boundary.ts';
import type { Call, CallTarget } from './call.ts';
import type { HandleEvents } from './handle-events.ts';
import { unwrap } from './methods.ts';
import type { EventSource, Probe } from './pacer.ts';
import type { RigState } from './rig-state.ts';

const NO_EVENTS: readonly SideEvent[] = [];

export class OpenSide implements EventSource {
  readonly name: string;
  /** Stubs are fake in any mode. */
  readonly mode: Mode;
  readonly #state: RigState;
  readonly #parts: SideParts<object, object> | undefined;
  readonly #handleEvents: HandleEvents | undefined;
  /** Only a binding whose handles have declared methods can call through the seam by itself. */
  readonly #boundary: Boundary | undefined;
  /** Counts what may have changed the side. */
  #version = 0;
  readonly #readVersion = (): number => this.#version;

  /** Without `parts` the side is stubs. */
  constructor(
    state: RigState,
    plan: BackendPlan,
    parts: SideParts<object, object> | undefined,
    handleEvents?: HandleEvents,
  ) {
    this.name = plan.name;
    this.mode = parts === undefined ? 'fake' : modeOf(state.settings, plan.name);
    this.#state = state;
    this.#parts = parts;
    if (plan.methods.length > 0 && parts !== undefined) this.#boundary = new Boundary();
    this.#handleEvents = handleEvents;
    if (parts?.events || handleEvents) state.pacer.addSource?.(this);
  }

  get isInside(): boolean {
    return this.#boundary?.isInside === true;
  }

  invoke(call: Call, args: unknown[]): unknown {
    const { target } = call;
    if (this.mode === 'fake') return this.#invoke(args, target);
    const { record: what, origin, op } = call;
    const native = { backend: this.name, what, origin, waits: op.declared.waits };
    const isSync = op.declared.sync === true || target.newTarget !== undefined || call.relay;
    return this.#state.machine.witness(native, () =>
      isSync ? this.#invoke(args, target) : ownPromise(this.#invoke(args, target)),
    );
  }

  /** Runs the side's code that is no call through the seam, such as a cleanup. */
  run<T>(what: string, work: () => T): T {
    if (this.mode === 'fake') return work();
    return this.#state.machine.witness({ backend: this.name, what }, () => ownPromise(work()));
  }

  #invoke(given: unknown[], { run, self, newTarget }: CallTarget): unknown {
    const boundary = this.#boundary;
    if (boundary === undefined) {
      return newTarget ? Reflect.construct(run, given, newTarget) : run.apply(self, given);
    }
    const args = given.map((arg) => boundary.inward(unwrap(arg)));
    boundary.revisit(self);
    return this.within((): unknown =>
      newTarget ? Reflect.construct(run, args, newTarget) : run.apply(self, args),
    );
  }

  /** Runs code whose calls of handles' methods go straight to the side. */
  within(work: () => unknown): unknown {
    return this.#boundary ? this.#boundary.enter(work) : work();
  }

  /** The user gets this value, and may hand it callbacks. The seam wraps the `declared` members. */
  handOut(value: unknown, declared?: readonly Op[], depth = 0): void {
    this.#boundary?.outward(
      value,
      declared && new Set(declared.map((op) => op.path[depth] ?? op.member)),
    );
  }

  /** Makes `rig.idle()` wait for a real side's answer. A fake's may need the test's help. */
  track(op: Op, answer: Promise<unknown>): Promise<unknown> {
    const isReal = this.mode === 'hardware';
    return isReal && !op.declared.waits ? this.#state.pacer.outside(answer) : answer;
  }

  events(): readonly SideEvent[] {
    if (this.#state.closed) return NO_EVENTS;
    const own = this.#parts?.events?.() || NO_EVENTS;
    return this.#handleEvents ? [...own, ...this.#handleEvents.due] : own;
  }

  fire(event: SideEvent): void {
    const { actor, word } = event;
    this.#state.trace?.add(
      { actor },
      event.label,
      word === undefined ? undefined : { name: `${actor}.${word}`, writes: !event.readOnly },
    );
    this.#touch(event.touches, !event.readOnly);
    if (event.callsBack) this.#state.pacer.accesses?.touch(ANYTHING);
    event.fire();
  }

  /** A control, or something else outside the seam, may have changed the side. */
  changed(): void {
    this.#touch(undefined, true);
    this.#state.pacer.wake?.();
  }

  /** Tells the explorer what the call does to the side's own state. Bare stubs have none. */
  touchFor(call: Call, isAnswer = false): void {
    const { declared } = call.op;
    if (!(this.#parts || declared.fake || declared.guard || declared.observe)) return;
    const changesAll = call.fault?.declared.effect !== undefined;
    const part = this.#state.pacer.accesses && !changesAll ? declared.touches?.(call) : undefined;
    const changes = changesAll || !call.isReadOnly;
    // An answer is no news to a poller, since whatever brought it about has counted.
    this.#touch(part, changes && !isAnswer, changes || declared.consumes);
  }

  /** Equal calls get equal keys, so that the explorer can see a loop that polls. */
  probeFor(call: Call): Probe | undefined {
    if (!this.#state.pacer.polls || !call.isReadOnly) return undefined;
    const { op, used, record } = call;
    let key = mix(op.hash, used[0]?.number ?? 0);
    for (const arg of record.args) {
      if (typeof arg === 'string') key = hashText(arg, key);
      else if (typeof arg === 'number') key = mix(key, arg | 0);
    }
    return { key, version: this.#readVersion };
  }

  #touch(parts: string | readonly string[] | undefined, changes: boolean, consumes = false): void {
    if (changes) this.#version++;
    const { accesses } = this.#state.pacer;
    if (accesses === undefined) return;
    const write = changes || consumes;
    for (const part of [parts].flat()) accesses.touch({ scope: this.name, part, write });
  }

  close(): void | Promise<void> {
    this.#boundary?.close();
    return this.#parts?.close && this.run('closing', () => this.#parts!.close!());
  }
}
