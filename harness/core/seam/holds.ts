import { UsageError } from '../../support/errors.ts';
import { checkChoice, checkFields } from '../../support/schema.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import type { CallRecord, Hold, HoldOptions } from '../declare/stand-in.ts';
import type { Expectation } from '../ledger/ledger.ts';
import { touchLever, touchStage } from './call-accesses.ts';
import type { Call } from './call.ts';
import { opNamed } from './faults.ts';
import type { RigState } from './rig-state.ts';
import { firstDue, Trigger } from './trigger.ts';

export class Gate {
  readonly op: Op;
  readonly when: 'before' | 'after';
  readonly trigger: Trigger;
  readonly hold: Hold;
  readonly #expectation: Expectation;
  readonly #touch: () => void;
  #announce!: (record: CallRecord) => void;
  #proceed: (() => void) | undefined;
  #open = false;

  constructor(state: RigState, plan: BackendPlan, op: Op, options: HoldOptions) {
    this.op = op;
    this.when = options.when ?? 'before';
    this.trigger = new Trigger(`hold('${op.name}')`, options, 1);
    const complaint = `the hold on ${this.trigger.describe(op.name)} was never reached`;
    this.#expectation = state.ledger.addExpectation(complaint, 'armed', state.origin());
    const reached = new Promise<CallRecord>((resolve) => (this.#announce = resolve));
    this.#touch = () => touchStage(state, plan, op);
    this.hold = {
      get reached() {
        touchLever(state, plan, op);
        return reached;
      },
      resume: () => {
        touchLever(state, plan, op);
        const proceed = this.#proceed;
        this.#open = true;
        this.#proceed = undefined;
        if (!state.closed) proceed?.();
      },
    };
  }

  stop(call: Call, proceed: () => void): void {
    this.#touch();
    this.#expectation.met = true;
    this.#announce(call.record);
    if (this.#open) proceed();
    else this.#proceed = proceed;
  }
}

export class Holds {
  readonly #state: RigState;
  readonly #plan: BackendPlan;
  readonly #gates: Gate[] = [];

  constructor(state: RigState, plan: BackendPlan) {
    this.#state = state;
    this.#plan = plan;
  }

  get isEmpty(): boolean {
    return this.#gates.length === 0;
  }

  arm(name: string, options: HoldOptions = {}): Hold {
    const op = opNamed(this.#plan, name);
    checkFields(`The second argument of hold('${name}')`, options, ['nth', 'where', 'when']);
    checkChoice(`hold('${name}'): when`, options.when, ['before', 'after']);
    // A caller in another process has threads, which can resume each other's sync calls.
    const isAlone = this.#state.caller === undefined;
    if (op.declared.sync && !op.callsBack && isAlone) {
      throw new UsageError(`${name} is sync and cannot be held: nothing could run to resume it.`);
    }
    const gate = new Gate(this.#state, this.#plan, op, options);
    touchLever(this.#state, this.#plan, op);
    this.#gates.push(gate);
    return gate.hold;
  }

  disarm(): void {
    for (const gate of this.#gates.splice(0)) gate.hold.resume();
  }

  /** The gate, if any, that a call which is being made will meet at that time. */
  claim(call: Call, when: Gate['when']): Gate | undefined {
    if (this.#gates.length === 0) return undefined;
    const gates = this.#gates.filter((gate) => gate.op === call.op && gate.when === when);
    if (gates.length > 0) {
      this.#state.pacer.accesses?.touch({
        scope: `${this.#plan.name} holds`,
        part: undefined,
        write: true,
      });
    }
    return firstDue(gates, call);
  }
}
