/** Decides which calls fail: those that the test arms, and those that the explorer picks. */
import { UsageError } from '../../support/errors.ts';
import { checkChoice, checkFields, checkInteger } from '../../support/schema.ts';
import { listOf } from '../../support/text.ts';
import type { BackendPlan, CompiledFault, Op } from '../declare/backend.ts';
import type { FailOptions } from '../declare/stand-in.ts';
import type { Expectation } from '../ledger/ledger.ts';
import type { Rules } from '../rules.ts';
import { modeOf } from '../settings.ts';
import { touchLever } from './call-accesses.ts';
import type { Call } from './call.ts';
import type { RigState } from './rig-state.ts';
import { firstDue, Trigger } from './trigger.ts';

interface Armed {
  readonly op: Op;
  readonly fault: CompiledFault;
  readonly trigger: Trigger;
  readonly expectation: Expectation;
  readonly required: number;
}

/**
 * How many calls an explored persistent fault fails. That outlasts a bounded retry loop, and it
 * ends because code that retries until the backend recovers is not wrong.
 */
export const OUTAGE_CALLS = 32;

/** For `dpor`: the state that `rig.withoutFaults` changes. */
export const PAUSES = 'pauses of faults';

const FAIL_FIELDS = ['fault', 'nth', 'times', 'always', 'where', 'when'];

export class Faults {
  /** The `op:fault` names that the explorer injected. */
  readonly injected: string[] = [];
  /** The same, each under the name of the fault that it is the `sameAs`. */
  readonly causes: string[] = [];
  readonly #state: RigState;
  readonly #plan: BackendPlan;
  readonly #armed: Armed[] = [];
  #explorable: Explorable;
  /** The events that `mayFail` has named. Until it is called, any may be injected. */
  #events: ReadonlySet<string> | undefined;
  #outages: Map<Op, { readonly fault: CompiledFault; callsLeft: number }> | undefined;

  constructor(state: RigState, plan: BackendPlan) {
    this.#state = state;
    this.#plan = plan;
    this.#explorable = explorableIn(plan, state.rules.faultSet);
  }

  arm(name: string, options: FailOptions = {}): void {
    const where = `fail('${name}')`;
    const op = opNamed(this.#plan, name);
    checkFields(`The second argument of ${where}`, options, FAIL_FIELDS);
    checkInteger(`${where}: times`, options.times, 1);
    checkChoice(`${where}: always`, options.always, [true, false]);
    checkChoice(`${where}: when`, options.when, ['before', 'after']);
    if (options.always && options.times !== undefined) {
      throw new UsageError(`${where} takes \`times\` or \`always\`, not both.`);
    }
    const declared = options.fault === undefined ? op.faults[0]! : faultNamed(op, options.fault);
    if (
      declared.declared.fakeOnly &&
      modeOf(this.#state.settings, this.#plan.name) === 'hardware'
    ) {
      this.#state.skip(`only the fake can produce the fault ${name}:${declared.name}`);
    }
    const required = options.times ?? 1;
    const trigger = new Trigger(where, options, options.always ? Infinity : required);
    const outcome = required > 1 ? `fired fewer than ${required} times` : 'never fired';
    const complaint = `the fault "${declared.name}" on ${trigger.describe(name)} ${outcome}`;
    const expectation = this.#state.ledger.addExpectation(complaint, 'armed', this.#state.origin());
    const fault = { ...declared, when: options.when ?? declared.when };
    this.#armed.push({ op, fault, trigger, expectation, required });
    touchLever(this.#state, this.#plan, op);
  }

  disarm(): void {
    this.#armed.length = 0;
  }

  /** The armed fault, if any, for a call that is about to take effect. */
  #armedFor(call: Call): CompiledFault | undefined {
    if (this.#armed.length === 0) return undefined;
    const armed = this.#armed.filter((it) => it.op === call.op && applies(it.fault, call));
    if (armed.length > 0) this.#touch(call.op, true);
    const due = firstDue(armed, call);
    if (due) due.expectation.met = due.trigger.hits >= due.required;
    return due?.fault;
  }

  pick(call: Call): CompiledFault | undefined {
    const armed = this.#armedFor(call);
    const { decider } = this.#state.pacer;
    // A test that arms a fault gets it as declared.
    if (armed !== undefined) call.seemsToCallBack = false;
    if (armed !== undefined || decider === undefined) return armed;
    // Without its callback, such a call has nobody to tell.
    if (call.op.callsBack && call.op.declared.sync && call.relay === undefined) return undefined;
    const candidates = this.#explorable.get(call.op);
    if (candidates === undefined) return undefined;

    this.#state.pacer.accesses?.touch({ scope: PAUSES, part: undefined, write: false });
    if (this.#state.faultPauses > 0) return undefined;
    const outage = this.#outages?.get(call.op);
    this.#touch(call.op, outage !== undefined);
    if (outage && outage.callsLeft > 0 && applies(outage.fault, call)) {
      outage.callsLeft--;
      return outage.fault;
    }
    if (!decider.mayInject) return undefined;

    // The choices are: none, each fault once, then each that can persist from now on.
    const once = candidates.filter((fault) => applies(fault, call));
    const lasting = once.filter(canPersist);
    const choice = decider.chooseFault(call.op.name, once.length + lasting.length) - 1;
    if (choice < 0) return undefined;
    const fault = once[choice] ?? lasting[choice - once.length]!;
    if (choice >= once.length) {
      (this.#outages ??= new Map()).set(call.op, { fault, callsLeft: OUTAGE_CALLS - 1 });
      this.#touch(call.op, true);
    }
    this.#noteInjected(`${call.op.name}:${fault.name}`, fault.declared.sameAs);
    return fault;
  }

  /** Whether the explorer makes a handle that has just been opened emit this event later. */
  pickEvent(kind: string, event: string): boolean {
    const { decider, accesses } = this.#state.pacer;
    const name = `${kind}:emits ${event}`;
    if (decider === undefined || this.#events?.has(name) === false) return false;
    accesses?.touch({ scope: PAUSES, part: undefined, write: false });
    if (!decider.mayInject || decider.chooseFault(name, 1) === 0) return false;
    this.#noteInjected(name);
    return true;
  }

  #noteInjected(name: string, cause = name): void {
    this.injected.push(name);
    this.causes.push(cause);
  }

  endOutages(): void {
    this.#outages = undefined;
  }

  mayFail(entries: readonly string[]): void {
    const explorable = new Map<Op, readonly CompiledFault[]>();
    const events = new Set<string>();
    for (const entry of entries) {
      if (typeof entry !== 'string') {
        throw new UsageError("mayFail takes names as separate arguments: mayFail('a', 'b:busy').");
      }
      const [name = '', fault] = entry.split(':').map((part) => part.trim());
      if (fault?.startsWith('emits ') && this.#plan.kinds[name]?.events?.[fault.slice(6)]) {
        events.add(`${name}:${fault}`);
        continue;
      }
      const op = opNamed(this.#plan, name);
      const added = fault === undefined ? survivable(op) : [faultNamed(op, fault)];
      const all = [...(explorable.get(op) ?? []), ...added];
      explorable.set(
        op,
        op.faults.filter((it) => all.includes(it)),
      );
    }
    this.#explorable = explorable;
    this.#events = events;
    touchLever(this.#state, this.#plan);
  }

  /** The faults that the explorer may inject, by operation. It changes only with `mayFail`. */
  get explorable(): Explorable {
    return this.#explorable;
  }

  #touch(op: Op, write: boolean): void {
    this.#state.pacer.accesses?.touch({ scope: `${this.#plan.name} faults`, part: op.name, write });
  }
}

type Explorable = ReadonlyMap<Op, readonly CompiledFault[]>;

const bySet: Record<Rules['faultSet'], WeakMap<BackendPlan, Explorable>> = {
  default: new WeakMap(),
  all: new WeakMap(),
};

/** What the explorer may inject until `mayFail` says otherwise. */
export function explorableIn(plan: BackendPlan, faultSet: Rules['faultSet']): Explorable {
  let explorable = bySet[faultSet].get(plan);
  if (explorable === undefined) {
    const entries = [...plan.ops.values()].map(
      (op) =>
        [op, faultSet === 'all' ? possible(op) : op.faults.filter((it) => it.explored)] as const,
    );
    explorable = new Map(entries.filter(([, faults]) => faults.length > 0));
    bySet[faultSet].set(plan, explorable);
  }
  return explorable;
}

/** `faults: {}` declares that the real call does not fail. */
function possible({ declared, faults }: Op): readonly CompiledFault[] {
  return declared.faults !== undefined && Object.keys(declared.faults).length === 0 ? [] : faults;
}

/** What a bare `op` in `mayFail` stands for. */
function survivable(op: Op): readonly CompiledFault[] {
  if (Object.keys(op.declared.faults ?? {}).length === 0) return op.faults;
  const faults = op.faults.filter((fault) => fault.explored);
  if (faults.length > 0) return faults;
  const names = listOf(op.faults.map((fault) => `'${op.name}:${fault.name}'`));
  throw new UsageError(`The faults of ${op.name} are explored only by their full names: ${names}.`);
}

function applies(fault: CompiledFault, call: Call): boolean {
  return fault.declared.applies?.(call) ?? true;
}

function canPersist({ declared }: CompiledFault): boolean {
  return !declared.hangs && !declared.silent;
}

export function opNamed(plan: BackendPlan, name: string): Op {
  const op = plan.ops.get(name);
  if (op !== undefined) return op;
  throw new UsageError(
    `${plan.name} has no operation "${name}". It has: ${listOf(plan.ops.keys())}.`,
  );
}

function faultNamed(op: Op, name: string): CompiledFault {
  const fault = op.faults.find((it) => it.name === name);
  if (fault !== undefined) return fault;
  const names = listOf(op.faults.map((it) => it.name));
  throw new UsageError(`${op.name} has no fault "${name}". It has: ${names}.`);
}
