import { hashText, mix } from '../../support/hash.ts';
import type { Probe } from '../seam/pacer.ts';
import type { RigState } from '../seam/rig-state.ts';

/** A shared int32, at first 0. Each access is atomic, and is one step of an explored run. */
export interface Word {
  readonly load: () => Promise<number>;
  /** Resolves to the value stored. */
  readonly store: (value: number) => Promise<number>;
  /** Resolves to the old value. */
  readonly add: (amount: number) => Promise<number>;
  /** Stores `next` if the word holds `expected`. Resolves to the old value either way. */
  readonly compareExchange: (expected: number, next: number) => Promise<number>;
}

type Operation = keyof Word;

export class SharedWord implements Word {
  readonly #state: RigState;
  readonly #name: string;
  readonly #key: number;
  readonly #version = (): number => this.#value;
  #value = 0;

  constructor(state: RigState, name: string) {
    this.#state = state;
    this.#name = name;
    this.#key = hashText(name);
  }

  readonly load = (): Promise<number> => this.#access('load', 0, undefined);
  readonly store = (value: number): Promise<number> => this.#access('store', value | 0, undefined);
  readonly add = (amount: number): Promise<number> => this.#access('add', amount | 0, undefined);
  readonly compareExchange = (expected: number, next: number): Promise<number> =>
    this.#access('compareExchange', next | 0, expected | 0);

  #access(operation: Operation, operand: number, expected: number | undefined): Promise<number> {
    const { pacer, trace } = this.#state;
    this.#state.checkCaller(operation);
    const origin = this.#state.origin(pacer.explores);
    const mayOnlyRead = operation === 'load' || expected !== undefined;
    const probe: Probe | undefined = mayOnlyRead
      ? { key: mix(this.#key, expected ?? -1), version: this.#version }
      : undefined;
    return new Promise((resolve) => {
      const run = (): void => {
        const before = this.#value;
        const write = !mayOnlyRead || before === expected;
        if (write) this.#value = operation === 'add' ? (before + operand) | 0 : operand;
        pacer.accesses?.touch({ scope: 'a word', part: this.#name, write, before, expected });
        if (write) pacer.polls?.noteWrite();
        else pacer.polls?.noteRead(probe!, before);
        trace?.add(origin, this.#describe(operation, operand, expected, before), {
          name: this.#name,
          writes: write,
        });
        resolve(operation === 'store' ? operand : before);
      };
      pacer.schedule({ kind: 'word', name: operation, location: this.#name, probe, run });
    });
  }

  #describe(
    operation: Operation,
    operand: number,
    expected: number | undefined,
    old: number,
  ): string {
    const args =
      operation === 'load' ? [] : expected === undefined ? [operand] : [expected, operand];
    return `${this.#name}.${operation}(${args.join(', ')})${operation === 'store' ? '' : ` -> ${old}`}`;
  }
}
