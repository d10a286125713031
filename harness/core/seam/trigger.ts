import { checkFunction, checkInteger } from '../../support/schema.ts';
import type { TriggerOptions } from '../declare/stand-in.ts';
import type { Call } from './call.ts';

export class Trigger {
  hits = 0;
  readonly #options: TriggerOptions<unknown[]>;
  readonly #times: number;
  #seen = 0;

  constructor(where: string, options: TriggerOptions<unknown[]>, times: number) {
    checkInteger(`${where}: nth`, options.nth, 1);
    if ('where' in options && Reflect.get(options, 'where') !== undefined) {
      checkFunction(`${where}: where`, Reflect.get(options, 'where'));
    }
    this.#options = options;
    this.#times = times;
  }

  /** Counts the call. One that is due but goes to another trigger leaves this one for the next. */
  isDue(call: Call): boolean {
    if (this.hits >= this.#times || !(this.#options.where?.(...call.args) ?? true)) return false;
    return ++this.#seen >= (this.#options.nth ?? 1);
  }

  /** As in "call 2 of decode with matching arguments". */
  describe(op: string): string {
    const { nth = 1 } = this.#options;
    const matching = this.#options.where ? ' with matching arguments' : '';
    return `${nth > 1 ? `call ${nth} of ` : ''}${op}${matching}`;
  }
}

/** Counts the call on every trigger, and returns the earliest armed of those that are due. */
export function firstDue<T extends { readonly trigger: Trigger }>(
  armed: readonly T[],
  call: Call,
): T | undefined {
  const [first] = armed.filter((it) => it.trigger.isDue(call));
  if (first) first.trigger.hits++;
  return first;
}
