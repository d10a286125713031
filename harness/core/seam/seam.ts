/**
 * The one path that every call takes, to a fake or to the real thing:
 * handle checks, a hold, the scheduler, the guard, a fault, the side, a hold, the caller.
 */
import { captureContext } from '../../support/async-context.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { isolateScope } from '../../support/isolate-scope.ts';
import { isThenable } from '../../support/values.ts';
import { type BackendPlan, leavesAfter, type Op } from '../declare/backend.ts';
import type { Objection, ReviewMoment } from '../declare/declaration.ts';
import type { SideParts } from '../declare/side.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import { InjectedFault, Misuse, noteInjected } from '../errors.ts';
import { subjectOf } from '../findings.ts';
import type { HandleTable } from '../ledger/handles.ts';
import type { Lifetimes } from '../ledger/lifetimes.ts';
import { snapshot } from '../ledger/snapshot.ts';
import { modeOf } from '../settings.ts';
import { listOfCalls, touchLever, touchStage } from './call-accesses.ts';
import { Call, type CallTarget } from './call.ts';
import { callbackAt, CallbackRelay, mayBeHandle } from './callbacks.ts';
import { type Interceptor, wrapBinding } from './facade.ts';
import { Faults } from './faults.ts';
import { divertFault, seemsToCallBack, withWatchedCallback } from './guessed-callbacks.ts';
import { HandleEvents } from './handle-events.ts';
import { Holds } from './holds.ts';
import { MethodCensus } from './method-census.ts';
import { OpenSide } from './open-side.ts';
import { Openings } from './openings.ts';
import { type CallOutcome, fulfilled, rejected, type SideAnswer } from './outcome.ts';
import { type CallStages, PendingCalls } from './pending-calls.ts';
import type { RigState } from './rig-state.ts';
import { completeFrom } from './shape.ts';
import { refuseSlipsIn } from './slips.ts';
import { Stubs } from './stubs.ts';

const NO_CONTROLS = Object.freeze({});

export class Seam implements CallStages, Interceptor {
  readonly state: RigState;
  readonly plan: BackendPlan;
  readonly parts: SideParts<object, object> | undefined;
  readonly lifetimes: Lifetimes;
  readonly table: HandleTable;
  readonly faults: Faults;
  readonly holds: Holds;
  readonly side: OpenSide;
  readonly events: HandleEvents | undefined;
  readonly records: CallRecord[] = [];
  readonly backendState: unknown;
  readonly controls: object;
  readonly internals: unknown;
  readonly api: object;
  /** Which declared methods the handles have had. Stubs have them all. */
  readonly methods: MethodCensus | undefined;
  readonly #openings: Openings;
  readonly #pending = new PendingCalls(this);

  constructor(
    state: RigState,
    plan: BackendPlan,
    lifetimes: Lifetimes,
    parts?: SideParts<object, object>,
    shape?: object,
  ) {
    this.state = state;
    this.plan = plan;
    this.parts = parts;
    this.lifetimes = lifetimes;
    this.table = lifetimes.table;
    this.faults = new Faults(state, plan);
    this.holds = new Holds(state, plan);
    this.backendState = plan.declared.state?.({
      mode: modeOf(state.settings, plan.name),
      strict: state.rules.strict,
    });
    this.controls = parts?.controls ?? NO_CONTROLS;
    this.internals = parts?.internals;
    const stubs = parts === undefined || shape ? new Stubs(plan) : undefined;
    this.#openings = new Openings(this, stubs);
    this.api = plan.declared.routed ? parts!.api : wrapBinding(plan, parts?.api, this, stubs);
    if (shape) refuseSlipsIn(shape, plan);
    if (shape) completeFrom(shape, this.api, plan);
    if (plan.hasEvents) this.events = new HandleEvents(state, plan, lifetimes, this.faults);
    this.side = new OpenSide(state, plan, parts, this.events);
    if (plan.methods.length === 0) return;
    this.methods = new MethodCensus(plan);
    this.side.handOut(this.api, plan.functions);
  }

  get isInside(): boolean {
    return this.side.isInside;
  }

  handOut(value: object, ops: readonly Op[], depth: number): void {
    this.side.handOut(value, ops, depth);
  }

  adopt(value: unknown): unknown {
    return this.#openings.adopt(value);
  }

  call(op: Op, receiver: unknown, args: unknown[], target: CallTarget): unknown {
    const sync = !target.blocks && (op.declared.sync === true || target.newTarget !== undefined);
    if (!this.state.closed || op.closes.length === 0) this.state.checkCaller(op.name);
    if (this.state.closed) return this.#callAfterClose(op, sync);
    const isolate = isolateScope.getStore();
    // The script has ended, so this is a `finally` or a callback that Node would never have run.
    if (isolate?.hasStopped) return sync ? isolate.unwind() : new Promise(() => {});
    const record: CallRecord = {
      op: op.name,
      args: args.map((arg) => snapshot(arg, this.table)),
      status: 'pending',
    };
    if (op.isMethod || receiver !== undefined) {
      Object.assign(record, { on: snapshot(receiver, this.table) });
    }
    this.records.push(record);
    if (this.state.pacer.accesses) this.#touchRecords(op);
    const call = new Call(this, op, receiver, args, record, target);
    const at = callbackAt(op, args);
    if (at >= 0) return this.#callWithCallback(call, at);
    call.seemsToCallBack = seemsToCallBack(op, args, target.run);
    if (sync) return this.#callSync(call);
    const answer = this.#callAsync(call);
    const promise = isolate?.waitFor(answer) ?? answer;
    this.state.watchPromise?.(promise, `${this.plan.name}.${op.name}`);
    return promise;
  }

  #touchRecords(op: Op): void {
    const { state, plan } = this;
    touchStage(state, plan, op);
    for (const it of [op, undefined]) state.pacer.accesses!.append(listOfCalls(plan, it));
  }

  /** For the test's `calls`. */
  recordsOf(op: Op | undefined): CallRecord[] {
    const records = this.records.filter((record) => op === undefined || record.op === op.name);
    touchLever(this.state, this.plan, op);
    return this.state.pacer.accesses?.watchOrder(listOfCalls(this.plan, op), records) ?? records;
  }

  review(moment: ReviewMoment): void {
    const { declared } = this.plan;
    if (declared.review === undefined) return;
    const context = {
      state: this.backendState,
      controls: this.controls,
      internals: this.internals,
    };
    for (const { kind, message, evidence = [], handle } of declared.review(context, moment) ?? []) {
      const subject = subjectOf(handle === undefined ? [] : [handle], evidence);
      this.state.ledger.record(kind, message, [...evidence], undefined, subject);
    }
  }

  #callSync(call: Call): unknown {
    this.state.pacer.beforeCall(this.side, true);
    if (!this.admit(call)) return undefined;
    const outcome = this.takeEffect(call, true) as CallOutcome;
    this.settle(call, outcome);
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  #callAsync(call: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const isAdmitted = this.#pending.pace(call, (outcome) =>
        outcome.status === 'rejected' ? reject(outcome.reason) : resolve(outcome.value),
      );
      if (!isAdmitted) resolve(undefined);
    });
  }

  /** What the side returns or throws at once goes to the caller, and the rest to the callback. */
  #callWithCallback(call: Call, at: number): unknown {
    const relay = (call.relay = new CallbackRelay(call.args, at, captureContext()));
    const inCaller = isolateScope.getStore()?.expectCallback() ?? ((work) => work?.());
    const reply = (outcome: CallOutcome): void => inCaller(() => relay.deliver(outcome, call.self));
    if (!this.#pending.pace(call, reply)) reply(fulfilled(undefined));
    if (relay.returned?.status === 'rejected') {
      inCaller();
      throw relay.returned.reason;
    }
    // A method that a fault has kept from the side can still be chained.
    return relay.returned ? relay.returned.value : call.self;
  }

  /** Returns false for an allowed second release, which succeeds without reaching the side. */
  admit(call: Call): boolean {
    try {
      this.lifetimes.admit(call);
      return true;
    } catch (error) {
      this.#record(call, rejected(error));
      const isAllowed = this.state.ledger.isAllowedRefusal(error);
      if (isAllowed && (error as Misuse).kind === 'double-release' && call.closing.length === 1)
        return false;
      throw error;
    }
  }

  /** Throws if the operation's guard refuses the call. */
  guard(call: Call): void {
    this.#raise(call, call.op.declared.guard?.(call), false);
  }

  takeEffect(call: Call, sync: boolean): SideAnswer {
    const { op, relay } = call;
    call.hasStarted = true;
    touchStage(this.state, this.plan, op);
    try {
      if (!sync) this.lifetimes.touch(call);
      if (call.overtakes) this.#pending.startOvertaken(call);
      if (call.isOvertaken) this.lifetimes.refuseIfGone(call);
      if (op.declared.pacing !== 'split') this.guard(call);
      call.fault = this.faults.pick(call);
      // A constructor must give its object, so its callback hears of the fault afterwards.
      if (call.fault && relay && call.target.newTarget)
        call.fault = { ...call.fault, when: 'after' };
      if (call.fault?.when === 'before') call.fault.declared.effect?.(call);
      const isKept = call.fault?.when === 'before' && !call.fault.declared.silent;
      if ((call.drains ?? call.cancels) && !isKept) this.#pending.meetPending(call);
    } catch (error) {
      const isReported = error instanceof Misuse && !this.state.ledger.isAllowedRefusal(error);
      this.lifetimes.keep(call, messageOf(error), isReported);
      return rejected(error);
    } finally {
      this.side.touchFor(call);
    }
    const { fault } = call;
    if (fault) call.record.fault = fault.name;
    if (fault?.when === 'before' && !fault.declared.silent) {
      if (!fault.declared.hangs) this.lifetimes.keep(call, `fault "${fault.name}"`);
      const outcome = this.#faultOutcome(call);
      return call.seemsToCallBack ? divertFault(call, outcome, this) : outcome;
    }

    let result: unknown;
    try {
      result = this.#invoke(call);
    } catch (error) {
      if (relay) relay.returned = rejected(error);
      return this.#conclude(call, rejected(error));
    }
    if (sync || !isThenable(result)) return this.#conclude(call, fulfilled(result));
    return this.side.track(op, Promise.resolve(result)).then(
      (value) => this.#conclude(call, fulfilled(value)),
      (error: unknown) => this.#conclude(call, rejected(error)),
    );
  }

  #invoke(call: Call): unknown {
    const { relay, op, target } = call;
    if (relay === undefined) {
      return this.side.invoke(
        call,
        call.seemsToCallBack ? withWatchedCallback(call, this) : call.args,
      );
    }
    const returned = this.side.invoke(call, call.args.with(relay.at, relay.catcher));
    const isHandle =
      op.opens !== undefined && !op.opensThis && mayBeHandle(returned) && returned !== target.self;
    relay.returned = fulfilled(isHandle ? this.#openings.open(call, returned) : returned);
    if (isHandle) relay.opened = this.table.find(returned);
    else this.side.handOut(returned);
    return relay.answer;
  }

  /** The side has answered: bring the ledger up to date, then let a late fault have its say. */
  #conclude(call: Call, outcome: CallOutcome): CallOutcome | undefined {
    if (call.isWithdrawn) return undefined;
    const { declared } = call.op;
    const opened = call.relay?.opened;
    try {
      const failed = outcome.status === 'rejected' || declared.failed?.(outcome.value) === true;
      if (!failed || declared.failureLeaves === 'released') this.lifetimes.release(call);
      else
        this.lifetimes.keep(
          call,
          outcome.status === 'rejected' ? messageOf(outcome.reason) : 'it failed',
        );
      if (opened) {
        const isFaulted = call.fault && !call.fault.declared.silent;
        if (failed || isFaulted) this.lifetimes.end(opened);
      } else if (outcome.status === 'fulfilled' && !failed) {
        const { value } = outcome;
        const given =
          call.op.opens === undefined ? this.adopt(value) : this.#openings.open(call, value);
        if (given !== value) outcome = fulfilled(given);
      }
      if (outcome.status === 'fulfilled') this.side.handOut(outcome.value);
      else if (call.fault?.declared.silent && call.fault.when === 'before')
        noteInjected(outcome.reason);
      this.#raise(call, declared.observe?.(call, outcome) ?? undefined, true);
      if (this.parts?.events) this.state.pacer.wake?.();
      if (call.fault?.when !== 'after') return outcome;
      call.fault.declared.effect?.(call);
      return call.fault.declared.silent || failed ? outcome : this.#faultOutcome(call);
    } catch (error) {
      return rejected(error);
    }
  }

  #faultOutcome({ op, args, fault }: Call): CallOutcome | undefined {
    const { name, declared, when } = fault!;
    if (declared.hangs) return undefined;
    try {
      if (declared.returns) return fulfilled(declared.returns(...args));
      return rejected(
        noteInjected(declared.error?.(...args)) ??
          new InjectedFault(op.name, name, leavesAfter(op, when)),
      );
    } catch (error) {
      return rejected(error);
    }
  }

  #raise(call: Call, objection: Objection | undefined, happened: boolean): void {
    if (objection === undefined) return;
    const handles = [...call.used, ...call.closing];
    const evidence = [
      ...handles.slice(-1).map((it) => ({ role: 'opened', origin: it.opened, note: it.name })),
      ...(objection.evidence ?? []),
      call.evidence('called'),
    ];
    const { kind, message, handle, forward = happened } = objection;
    const names = handle === undefined ? handles.map((it) => it.name) : [handle];
    this.state.ledger.object(kind, message, evidence, subjectOf(names, evidence), forward);
  }

  settle(call: Call, outcome: CallOutcome): void {
    const { polls } = this.state.pacer;
    this.lifetimes.settle(call);
    this.#record(call, outcome);
    if (polls === undefined) return;
    const probe = this.side.probeFor(call);
    if (probe) polls.noteRead(probe, call.record.result);
    else polls.noteWrite();
  }

  #record(call: Call, outcome: CallOutcome): void {
    const { record } = call;
    touchStage(this.state, this.plan, call.op);
    if (outcome.status === 'fulfilled') {
      record.status = 'returned';
      record.result = snapshot(outcome.value, this.table);
    } else {
      record.status = outcome.reason instanceof Misuse ? 'refused' : 'threw';
      record.result = messageOf(outcome.reason);
    }
    this.state.trace?.addCall(call);
  }

  /** A late release, as from a finalizer, must not break whichever test is running by then. */
  #callAfterClose(op: Op, sync: boolean): unknown {
    if (!sync && this.state.pacer.explores) return new Promise(() => {});
    if (op.closes.length > 0) return sync ? undefined : Promise.resolve();
    const error = new UsageError(
      `${this.plan.name}.${op.name} was called after its rig had closed.`,
    );
    if (sync) throw error;
    const rejection = Promise.reject(error);
    rejection.catch(() => {});
    return rejection;
  }
}
