/**
 * The one path that every call takes, to a fake or to the real thing:
 * handle checks, a hold, the scheduler, the guard, a fault, the side, a hold, the caller.
 */
import { leavesAfter, type Op, type Plan } from './backend.ts';
import { Call, type CallScope } from './call.ts';
import { type CallRecord, snapshot } from './calls.ts';
import type { Objection } from './declaration.ts';
import type { Point } from './driver.ts';
import { InjectedFault, messageOf, Misuse, UsageError } from './errors.ts';
import { type Interceptor, type Target, wrapBinding, wrapMethods, wrapStubs } from './facade.ts';
import { Faults } from './faults.ts';
import { type HandleTable, isObject } from './handles.ts';
import { Holds } from './holds.ts';
import type { Lifetimes } from './lifetimes.ts';
import { Port } from './port.ts';
import { modeOf } from './settings.ts';
import type { SideParts } from './side.ts';
import { Stubs } from './stubs.ts';
import type { World } from './world.ts';

type Outcome = PromiseSettledResult<unknown>;
/** `undefined` means that the call hangs. */
type Answer = Outcome | Promise<Outcome | undefined> | undefined;

const NO_CONTROLS = Object.freeze({});

export class Seam implements CallScope, Interceptor {
  readonly world: World;
  readonly plan: Plan;
  readonly parts: SideParts<object, object> | undefined;
  readonly lifetimes: Lifetimes;
  readonly table: HandleTable;
  readonly faults: Faults;
  readonly holds: Holds;
  readonly port: Port;
  readonly records: CallRecord[] = [];
  readonly state: unknown;
  readonly controls: object;
  readonly api: object;
  readonly #stubs: Stubs | undefined;

  constructor(world: World, plan: Plan, lifetimes: Lifetimes, parts?: SideParts<object, object>) {
    this.world = world;
    this.plan = plan;
    this.parts = parts;
    this.lifetimes = lifetimes;
    this.table = lifetimes.table;
    this.faults = new Faults(world, plan);
    this.holds = new Holds(world, plan);
    this.state = plan.declared.state?.({ mode: modeOf(world.settings, plan.name) });
    this.controls = parts?.controls ?? NO_CONTROLS;
    if (parts) {
      this.api = wrapBinding(plan, parts.api, this);
    } else {
      this.#stubs = new Stubs(plan);
      this.api = wrapStubs(plan, this.#stubs, this);
    }
    this.port = new Port(world, plan, parts);
  }

  get isInside(): boolean {
    return this.port.isInside;
  }

  call(op: Op, receiver: unknown, args: unknown[], target: Target): unknown {
    const sync = op.declared.sync === true || target.newTarget !== undefined;
    if (this.world.closed) return this.#callAfterClose(op, sync);
    const record: CallRecord = {
      op: op.name,
      args: args.map((arg) => snapshot(arg, this.table)),
      status: 'pending',
    };
    if (op.isMethod) Object.assign(record, { on: snapshot(receiver, this.table) });
    this.records.push(record);
    const call = new Call(this, op, receiver, args, record);
    return sync ? this.#callSync(call, target) : this.#callAsync(call, target);
  }

  #callSync(call: Call, target: Target): unknown {
    this.world.driver.beforeCall(this.port, true);
    this.#admit(call);
    const outcome = this.#takeEffect(call, target, true) as Outcome;
    this.#settle(call, outcome);
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  #callAsync(call: Call, target: Target): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { driver, trace } = this.world;
      const { op } = call;
      const heldBefore = this.holds.claim(call, 'before');
      const heldAfter = this.holds.claim(call, 'after');
      this.#admit(call);
      trace?.addCall(call, true);

      const deliver = (outcome: Outcome): void => {
        this.#settle(call, outcome);
        if (outcome.status === 'rejected') reject(outcome.reason);
        else resolve(outcome.value);
      };
      const passOn = (outcome: Outcome): void => {
        if (heldAfter) heldAfter.stop(call, () => deliver(outcome));
        else if (driver.explores) deliver(outcome);
        // The call stays pending, and its handles in use, at least until its caller could await it.
        else void Promise.resolve(outcome).then(deliver);
      };
      const answer = (outcome: Outcome | undefined): void => {
        if (outcome === undefined || this.world.closed) return;
        if (driver.answer) driver.answer(call.record, () => passOn(outcome));
        else passOn(outcome);
      };
      const run = (): void => {
        if (this.world.closed) return;
        driver.beforeCall(this.port, false);
        const outcome = this.#takeEffect(call, target, false);
        if (outcome instanceof Promise) outcome.then(answer, reject);
        else answer(outcome);
      };
      const schedule = (): void =>
        this.#schedule(call, {
          kind: 'call',
          name: op.name,
          location: this.plan.name,
          probe: this.port.probeFor(call),
          call: call.record,
          run,
        });
      if (heldBefore) heldBefore.stop(call, schedule);
      else schedule();
    });
  }

  #schedule({ op, used: [handle] }: Call, point: Point): void {
    const { driver } = this.world;
    if (!op.declared.inOrder || handle === undefined || !driver.explores) {
      return driver.schedule(point);
    }
    const queue = (handle.queue ??= []);
    const touch = (): void =>
      driver.touch({ scope: `${this.plan.name} queues`, part: handle.key, write: true });
    const run = (): void => {
      touch();
      queue.shift();
      point.run();
      if (queue[0]) driver.schedule(queue[0]);
    };
    touch();
    if (queue.push({ ...point, run }) === 1) driver.schedule(queue[0]!);
  }

  #admit(call: Call): void {
    try {
      this.lifetimes.admit(call);
    } catch (error) {
      this.#record(call, rejected(error));
      throw error;
    }
  }

  #takeEffect(call: Call, target: Target, sync: boolean): Answer {
    const { op } = call;
    try {
      if (!sync) this.lifetimes.touch(call);
      this.#raise(call, op.declared.guard?.(call), false);
      call.fault = this.faults.pick(call);
      if (call.fault?.when === 'before') call.fault.declared.effect?.(call);
    } catch (error) {
      this.lifetimes.keep(call, messageOf(error), error instanceof Misuse);
      return rejected(error);
    } finally {
      this.port.touchFor(call);
    }
    const { fault } = call;
    if (fault) call.record.fault = fault.name;
    if (fault?.when === 'before' && !fault.declared.silent) {
      if (!fault.declared.hangs) this.lifetimes.keep(call, `fault "${fault.name}"`);
      return this.#faultOutcome(call);
    }

    let result: unknown;
    try {
      result = this.port.invoke(call, target);
    } catch (error) {
      return this.#conclude(call, rejected(error));
    }
    if (sync || !isThenable(result)) return this.#conclude(call, fulfilled(result));
    return this.port.track(op, Promise.resolve(result)).then(
      (value) => this.#conclude(call, fulfilled(value)),
      (error: unknown) => this.#conclude(call, rejected(error)),
    );
  }

  /** The side has answered: bring the ledger up to date, then let a late fault have its say. */
  #conclude(call: Call, outcome: Outcome): Outcome | undefined {
    const { declared } = call.op;
    try {
      const failed = outcome.status === 'rejected' || declared.failed?.(outcome.value) === true;
      if (!failed || declared.failureLeaves === 'released') this.lifetimes.release(call);
      else
        this.lifetimes.keep(
          call,
          outcome.status === 'rejected' ? messageOf(outcome.reason) : 'it failed',
        );
      if (outcome.status === 'fulfilled' && !failed && call.op.opens !== undefined) {
        outcome = this.#open(call, outcome.value);
      }
      this.#raise(call, declared.observe?.(call, outcome) ?? undefined, true);
      if (this.parts?.events) this.world.driver.wake();
      if (call.fault?.when !== 'after') return outcome;
      call.fault.declared.effect?.(call);
      return call.fault.declared.silent || failed ? outcome : this.#faultOutcome(call);
    } catch (error) {
      return rejected(error);
    }
  }

  #open(call: Call, result: unknown): Outcome {
    const { opens: kind, declared } = call.op;
    const value =
      typeof declared.opens === 'object' ? declared.opens.from(result, ...call.args) : result;
    if (value === undefined || value === null) return fulfilled(result);
    const handle = this.lifetimes.open(call, kind!, value);
    this.world.trace?.noteOpen(call, handle, value, this.plan.name);
    if (this.plan.methods.length === 0 || !isObject(value)) return fulfilled(result);
    const wrapped = wrapMethods(this.plan, kind!, value, this, this.#stubs);
    this.table.alias(wrapped, handle);
    return fulfilled(value === result ? wrapped : result);
  }

  #faultOutcome({ op, args, fault }: Call): Outcome | undefined {
    const { name, declared, when } = fault!;
    if (declared.hangs) return undefined;
    try {
      if (declared.returns) return fulfilled(declared.returns(...args));
      return rejected(
        declared.error?.(...args) ?? new InjectedFault(op.name, name, leavesAfter(op, when)),
      );
    } catch (error) {
      return rejected(error);
    }
  }

  #raise(call: Call, objection: Objection | undefined, happened: boolean): void {
    if (objection === undefined) return;
    const evidence = [...call.used, ...call.closing]
      .slice(-1)
      .map((handle) => ({ role: 'opened', origin: handle.opened, note: handle.name }));
    const { kind, message, forward = happened } = objection;
    this.world.ledger.object(kind, message, [...evidence, call.evidence('called')], forward);
  }

  #settle(call: Call, outcome: Outcome): void {
    const { driver } = this.world;
    this.lifetimes.settle(call);
    this.#record(call, outcome);
    if (!driver.explores) return;
    const probe = this.port.probeFor(call);
    if (probe) driver.noteRead(probe, call.record.result);
    else driver.noteWrite();
  }

  #record(call: Call, outcome: Outcome): void {
    const { record } = call;
    if (outcome.status === 'fulfilled') {
      record.status = 'returned';
      record.result = snapshot(outcome.value, this.table);
    } else {
      record.status = outcome.reason instanceof Misuse ? 'refused' : 'threw';
      record.result = messageOf(outcome.reason);
    }
    this.world.trace?.addCall(call);
  }

  /** A late release, as from a finalizer, must not break whichever test is running by then. */
  #callAfterClose(op: Op, sync: boolean): unknown {
    if (!sync && this.world.driver.explores) return new Promise(() => {});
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

function fulfilled(value: unknown): Outcome {
  return { status: 'fulfilled', value };
}

function rejected(reason: unknown): Outcome {
  return { status: 'rejected', reason };
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return isObject(value) && typeof (value as { then?: unknown }).then === 'function';
}
