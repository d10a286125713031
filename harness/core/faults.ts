/** Decides which calls fail: those that the test arms, and those that the explorer picks. */
import type { Fault, Op, Plan } from './backend.ts';
import type { Call } from './call.ts';
import { UsageError } from './errors.ts';
import type { Expectation } from './ledger.ts';
import { modeOf } from './settings.ts';
import { firstDue, Trigger, type TriggerOptions } from './trigger.ts';
import { checkChoice, checkFields, checkInteger, listOf } from './usage.ts';
import type { World } from './world.ts';

export interface FailOptions<
  Args extends unknown[] = unknown[],
  Name extends string = string,
> extends TriggerOptions<Args> {
  /** Default: the operation's first fault. */
  readonly fault?: Name;
  /** How many calls in a row fail; all of them must happen. Default: 1. */
  readonly times?: number;
  /** Every call fails from then on. */
  readonly always?: boolean;
  /** Whether the call takes effect first. Default: as the fault is declared. */
  readonly when?: 'before' | 'after';
}

interface Armed {
  readonly op: Op;
  readonly fault: Fault;
  readonly trigger: Trigger;
  readonly expectation: Expectation;
  readonly required: number;
}

/**
 * How many calls an explored persistent fault fails. That outlasts a bounded retry loop, and it
 * ends because code that retries until the backend recovers is not wrong.
 */
export const OUTAGE_CALLS = 32;

const FAIL_FIELDS = ['fault', 'nth', 'times', 'always', 'where', 'when'];

export class Faults {
  /** The `op:fault` names that the explorer injected. */
  readonly injected: string[] = [];
  readonly #world: World;
  readonly #plan: Plan;
  readonly #armed: Armed[] = [];
  #explorable: ReadonlyMap<Op, readonly Fault[]>;
  #outages: Map<Op, { readonly fault: Fault; callsLeft: number }> | undefined;

  constructor(world: World, plan: Plan) {
    this.#world = world;
    this.#plan = plan;
    this.#explorable = defaultExplorable(plan);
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
      modeOf(this.#world.settings, this.#plan.name) === 'hardware'
    ) {
      this.#world.skip(`only the fake can produce the fault ${name}:${declared.name}`);
    }
    const required = options.times ?? 1;
    const trigger = new Trigger(where, options, options.always ? Infinity : required);
    const outcome = required > 1 ? `fired fewer than ${required} times` : 'never fired';
    const complaint = `the fault "${declared.name}" on ${trigger.describe(name)} ${outcome}`;
    const expectation = this.#world.ledger.expect(complaint, 'armed', this.#world.origin());
    const fault = { ...declared, when: options.when ?? declared.when };
    this.#armed.push({ op, fault, trigger, expectation, required });
  }

  /** The armed fault, if any, for a call that is about to take effect. */
  #armedFor(call: Call): Fault | undefined {
    if (this.#armed.length === 0) return undefined;
    const armed = this.#armed.filter((it) => it.op === call.op && applies(it.fault, call));
    if (armed.length > 0) this.#touch(call.op, true);
    const due = firstDue(armed, call);
    if (due) due.expectation.met = due.trigger.hits >= due.required;
    return due?.fault;
  }

  pick(call: Call): Fault | undefined {
    const armed = this.#armedFor(call);
    if (armed !== undefined || !this.#world.driver.explores) return armed;
    const candidates = this.#explorable.get(call.op);
    if (candidates === undefined) return undefined;

    const outage = this.#outages?.get(call.op);
    this.#touch(call.op, outage !== undefined);
    const { driver } = this.#world;
    if (outage && outage.callsLeft > 0 && applies(outage.fault, call)) {
      outage.callsLeft--;
      return outage.fault;
    }
    if (!driver.mayInject) return undefined;

    // The choices are: none, each fault once, then each that can persist from now on.
    const once = candidates.filter((fault) => applies(fault, call));
    const lasting = once.filter(canPersist);
    const choice = driver.chooseFault(call.op.name, once.length + lasting.length) - 1;
    if (choice < 0) return undefined;
    const fault = once[choice] ?? lasting[choice - once.length]!;
    if (choice >= once.length) {
      (this.#outages ??= new Map()).set(call.op, { fault, callsLeft: OUTAGE_CALLS - 1 });
      this.#touch(call.op, true);
    }
    this.injected.push(`${call.op.name}:${fault.name}`);
    return fault;
  }

  /** The scenario has returned, and what is still pending must be able to finish. */
  endOutages(): void {
    this.#outages = undefined;
  }

  mayFail(entries: readonly string[]): void {
    const explorable = new Map<Op, readonly Fault[]>();
    for (const entry of entries) {
      if (typeof entry !== 'string') {
        throw new UsageError("mayFail takes names as separate arguments: mayFail('a', 'b:busy').");
      }
      const [name = '', fault] = entry.split(':').map((part) => part.trim());
      const op = opNamed(this.#plan, name);
      const added = fault === undefined ? survivable(op) : [faultNamed(op, fault)];
      const all = [...(explorable.get(op) ?? []), ...added];
      explorable.set(
        op,
        op.faults.filter((it) => all.includes(it)),
      );
    }
    this.#explorable = explorable;
  }

  /** The faults that the explorer may inject, by operation. It changes only with `mayFail`. */
  get explorable(): ReadonlyMap<Op, readonly Fault[]> {
    return this.#explorable;
  }

  #touch(op: Op, write: boolean): void {
    const { driver } = this.#world;
    if (!driver.tracksAccesses) return;
    driver.touch({ scope: `${this.#plan.name} faults`, part: op.name, write });
  }
}

const defaults = new WeakMap<Plan, ReadonlyMap<Op, readonly Fault[]>>();

function defaultExplorable(plan: Plan): ReadonlyMap<Op, readonly Fault[]> {
  let explorable = defaults.get(plan);
  if (explorable === undefined) {
    const entries = [...plan.ops.values()].map(
      (op) => [op, op.faults.filter((fault) => fault.explored)] as const,
    );
    explorable = new Map(entries.filter(([, faults]) => faults.length > 0));
    defaults.set(plan, explorable);
  }
  return explorable;
}

/** What a bare `op` in `mayFail` stands for. */
function survivable(op: Op): readonly Fault[] {
  if (Object.keys(op.declared.faults ?? {}).length === 0) return op.faults;
  const faults = op.faults.filter((fault) => fault.explored);
  if (faults.length > 0) return faults;
  const names = listOf(op.faults.map((fault) => `'${op.name}:${fault.name}'`));
  throw new UsageError(`The faults of ${op.name} are explored only by their full names: ${names}.`);
}

function applies(fault: Fault, call: Call): boolean {
  return fault.declared.applies?.(call) ?? true;
}

function canPersist({ declared }: Fault): boolean {
  return !declared.hangs && !declared.silent;
}

export function opNamed(plan: Plan, name: string): Op {
  const op = plan.ops.get(name);
  if (op !== undefined) return op;
  throw new UsageError(
    `${plan.name} has no operation "${name}". It has: ${listOf(plan.ops.keys())}.`,
  );
}

function faultNamed(op: Op, name: string): Fault {
  const fault = op.faults.find((it) => it.name === name);
  if (fault !== undefined) return fault;
  const names = listOf(op.faults.map((it) => it.name));
  throw new UsageError(`${op.name} has no fault "${name}". It has: ${names}.`);
}
