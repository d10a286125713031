/** The calls that are answered later: their holds, their turns, and what a release does to them. */
import { keepContext } from '../../support/async-context.ts';
import { messageOf } from '../../support/errors.ts';
import { realSetImmediate } from '../../support/real-time.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { Handle } from '../ledger/handles.ts';
import type { Call, CallScope } from './call.ts';
import type { Holds } from './holds.ts';
import type { OpenSide } from './open-side.ts';
import { type CallOutcome, rejected, type SideAnswer } from './outcome.ts';
import type { StepRequest } from './pacer.ts';

/** The stages that a sync call goes through as well. */
export interface CallStages extends CallScope {
  readonly parts: object | undefined;
  readonly holds: Holds;
  readonly side: OpenSide;
  admit(call: Call): boolean;
  guard(call: Call): void;
  takeEffect(call: Call, sync: boolean): SideAnswer;
  settle(call: Call, outcome: CallOutcome): void;
}

export class PendingCalls {
  readonly #seam: CallStages;
  /** The `inOrder` calls on each handle that wait for their turn. Only the first may have it. */
  #queues: WeakMap<Handle, StepRequest[]> | undefined;

  constructor(seam: CallStages) {
    this.#seam = seam;
  }

  /** Takes a call that is answered later through its holds and its turn. Returns whether it was admitted. */
  pace(call: Call, reply: (outcome: CallOutcome) => void): boolean {
    const { pacer, trace } = this.#seam.state;
    const { op, relay } = call;
    const { pacing = relay ? 'answer' : 'call' } = op.declared;
    const heldBefore = this.#seam.holds.claim(call, 'before');
    const heldAfter = this.#seam.holds.claim(call, 'after');
    if (pacing !== 'call') pacer.beforeCall(this.#seam.side, true);
    if (!this.#seam.admit(call)) return false;
    trace?.addCall(call, true);

    // Not written straight into the property, for the reason given at `throughSeam`.
    const deliver = (outcome: CallOutcome): void => {
      if (call.finish === undefined) return;
      const ahead = call.drains?.find((it) => it.finish);
      if (ahead) return void (ahead.followers ??= []).push(() => deliver(outcome));
      call.finish = call.start = undefined;
      // A call that has waited ends in another's step, which must get its accesses.
      if (pacer.accesses) this.#touchAnswer(call);
      this.#seam.settle(call, outcome);
      reply(outcome);
      for (const follow of call.followers ?? []) follow();
    };
    call.finish = deliver;
    const passOn = (outcome: CallOutcome): void => {
      if (heldAfter) heldAfter.stop(call, () => deliver(outcome));
      else if (pacer.explores) deliver(outcome);
      // The call stays pending, and its handles in use, at least until its caller could await it.
      else void Promise.resolve(outcome).then(deliver);
    };
    const answer = (outcome: CallOutcome | undefined): void => {
      if (outcome === undefined || this.#seam.state.closed) return;
      if (pacer.answer && pacing !== 'none') pacer.answer(call.record, () => passOn(outcome));
      else passOn(outcome);
    };
    if (pacing === 'split' && !this.#begin(call)) return true;
    const isAtOnce = pacing === 'answer' || pacing === 'none';
    const early = isAtOnce ? this.#seam.takeEffect(call, false) : undefined;
    if (relay?.returned?.status === 'rejected') {
      call.finish = undefined;
      this.#seam.settle(call, relay.returned);
      return true;
    }
    const run = keepContext(() => {
      if (this.#seam.state.closed) return;
      // A release has dealt with it, and would not have if this step had come first.
      if (call.start === undefined) return pacer.accesses && this.#touchAnswer(call);
      call.start = undefined;
      if (!isAtOnce) pacer.beforeCall(this.#seam.side, false);
      const outcome = isAtOnce ? early : this.#seam.takeEffect(call, false);
      if (outcome instanceof Promise) outcome.then(answer, (error) => reply(rejected(error)));
      else answer(outcome);
    });
    const schedule = (): void => {
      if (call.finish) call.start = run;
      if (pacing === 'none') return run();
      this.#schedule(call, {
        kind: 'call',
        name: op.name,
        location: this.#seam.plan.name,
        probe: this.#seam.side.probeFor(call),
        call: call.record,
        run,
      });
    };
    call.target.onStart?.((reason) => this.#withdraw(call, reason));
    if (heldBefore) heldBefore.stop(call, schedule);
    else schedule();
    return true;
  }

  #touchAnswer(call: Call): void {
    this.#seam.lifetimes.touch(call);
    this.#seam.side.touchFor(call, true);
  }

  /** The first part of a `split` call. If that throws, the caller hears at once. */
  #begin(call: Call): boolean {
    const { side } = this.#seam;
    side.touchFor(call);
    try {
      this.#seam.guard(call);
      call.target = { ...call.target, run: side.invoke(call, call.args) as AnyFunction };
      return true;
    } catch (error) {
      this.#seam.lifetimes.keep(call, messageOf(error));
      call.finish!(rejected(error));
      return false;
    }
  }

  #withdraw(call: Call, reason: unknown): void {
    if (call.finish === undefined) return;
    call.isWithdrawn = true;
    if (call.closing.some((handle) => handle.releases > 0)) {
      this.#seam.lifetimes.keep(call, 'it was cancelled');
    }
    call.finish(rejected(reason));
  }

  #schedule({ op, used: [handle] }: Call, request: StepRequest): void {
    const { pacer } = this.#seam.state;
    if (op.declared.pacing === 'split' && !pacer.explores) {
      // A plain test would run it at once, and nothing could come between its two parts.
      return void realSetImmediate(() => pacer.schedule(request));
    }
    if (!op.declared.inOrder || handle === undefined || !pacer.explores) {
      return pacer.schedule(request);
    }
    const queues = (this.#queues ??= new WeakMap<Handle, StepRequest[]>());
    const queue = queues.get(handle) ?? [];
    queues.set(handle, queue);
    const touch = (): void =>
      pacer.accesses?.touch({
        scope: `${this.#seam.plan.name} queues`,
        part: handle.key,
        write: true,
      });
    const run = (): void => {
      touch();
      queue.shift();
      request.run();
      if (queue[0]) pacer.schedule(queue[0]);
    };
    touch();
    if (queue.push({ ...request, run }) === 1) pacer.schedule(queue[0]!);
  }

  /** The calls that an allowed release cancels must reach the side while their handles are live. */
  startOvertaken({ overtakes = [] }: Call): void {
    for (const user of overtakes) {
      user.start?.();
      user.isOvertaken = true;
    }
  }

  /**
   * Pending calls came first, so they reach the side before the release does, and the side answers
   * for them. A stub knows nothing of cancelling, and a held call must not go on.
   */
  meetPending({ drains = [], cancels = [] }: Call): void {
    const isStub = this.#seam.parts === undefined;
    for (const user of isStub ? drains : [...drains, ...cancels]) {
      if (!user.hasStarted) user.start?.();
    }
    for (const user of drains) user.isOvertaken ||= !user.hasStarted;
    for (const user of cancels) {
      if (user.finish === undefined || (user.hasStarted && !isStub)) continue;
      const { name, declared } = user.op;
      const error =
        declared.cancelled?.(...user.args) ??
        new DOMException(`${name} was cancelled.`, 'AbortError');
      if (!user.hasStarted) this.#seam.lifetimes.keep(user, 'it was cancelled');
      user.finish(rejected(error));
    }
  }
}
