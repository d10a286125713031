import type { Op, Plan } from './backend.ts';
import type { Call } from './call.ts';
import type { CallRecord } from './calls.ts';
import { UsageError } from './errors.ts';
import { opNamed } from './faults.ts';
import type { Expectation } from './ledger.ts';
import { firstDue, Trigger, type TriggerOptions } from './trigger.ts';
import { checkChoice, checkFields } from './usage.ts';
import type { World } from './world.ts';

export interface HoldOptions<Args extends unknown[] = unknown[]> extends TriggerOptions<Args> {
  /** Stop the call `before` it takes effect (the default), or `after`, with its result withheld. */
  readonly when?: 'before' | 'after';
}

export interface Hold {
  /** Resolves once a call has stopped at the hold. */
  readonly reached: Promise<CallRecord>;
  /** Lets that call go on. If it has not arrived yet, it will not stop. */
  readonly resume: () => void;
}

export class Gate {
  readonly op: Op;
  readonly when: 'before' | 'after';
  readonly trigger: Trigger;
  readonly hold: Hold;
  readonly #expectation: Expectation;
  #announce!: (record: CallRecord) => void;
  #proceed: (() => void) | undefined;
  #open = false;

  constructor(world: World, op: Op, options: HoldOptions) {
    this.op = op;
    this.when = options.when ?? 'before';
    this.trigger = new Trigger(`hold('${op.name}')`, options, 1);
    const complaint = `the hold on ${this.trigger.describe(op.name)} was never reached`;
    this.#expectation = world.ledger.expect(complaint, 'armed', world.origin());
    this.hold = {
      reached: new Promise((resolve) => (this.#announce = resolve)),
      resume: () => {
        const proceed = this.#proceed;
        this.#open = true;
        this.#proceed = undefined;
        if (!world.closed) proceed?.();
      },
    };
  }

  stop(call: Call, proceed: () => void): void {
    this.#expectation.met = true;
    this.#announce(call.record);
    if (this.#open) proceed();
    else this.#proceed = proceed;
  }
}

export class Holds {
  readonly #world: World;
  readonly #plan: Plan;
  readonly #gates: Gate[] = [];

  constructor(world: World, plan: Plan) {
    this.#world = world;
    this.#plan = plan;
  }

  arm(name: string, options: HoldOptions = {}): Hold {
    const op = opNamed(this.#plan, name);
    checkFields(`The second argument of hold('${name}')`, options, ['nth', 'where', 'when']);
    checkChoice(`hold('${name}'): when`, options.when, ['before', 'after']);
    if (op.declared.sync) {
      throw new UsageError(`${name} is sync and cannot be held: nothing could run to resume it.`);
    }
    const gate = new Gate(this.#world, op, options);
    this.#gates.push(gate);
    return gate.hold;
  }

  /** The gate, if any, that a call which is being made will meet at that time. */
  claim(call: Call, when: Gate['when']): Gate | undefined {
    if (this.#gates.length === 0) return undefined;
    const gates = this.#gates.filter((gate) => gate.op === call.op && gate.when === when);
    if (gates.length > 0) {
      this.#world.driver.touch({ scope: `${this.#plan.name} holds`, part: undefined, write: true });
    }
    return firstDue(gates, call);
  }
}
