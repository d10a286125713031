/** Keeps the real sides in step with what their fakes did by themselves. */
import type { Lockstep } from '../../core/declare/side.ts';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { Seam } from '../../core/seam/seam.ts';
import { within } from '../../explore/shims/context.ts';
import { realNowMs, realSetTimeout } from '../../support/real-time.ts';
import { isObject, ownPromise } from '../../support/values.ts';
import type { EventNote } from './recording.ts';

/** How long a read is repeated for the real side to get as far as the fake had. */
const CATCH_UP_MS = 2000;

export class Sides {
  readonly #locksteps = new Map<Seam, Lockstep | undefined>();
  /** Operations whose answers differ by nature, as a pid does. */
  readonly #unlike = new Set<string>();
  #isFree = false;

  /** Called before each call, so that a side is in lockstep before it has anything to do. */
  meet(seam: Seam): void {
    if (this.#isFree || this.#locksteps.has(seam)) return;
    this.#locksteps.set(
      seam,
      within(null, () => seam.parts?.lockstep?.()),
    );
  }

  /** A side that neither lists the event nor has a lockstep gets there in its own time. */
  take(seam: Seam, event: EventNote): void | Promise<void> {
    const { actor, label } = event;
    const listed = seam.side.events().find((it) => it.actor === actor && it.label === label);
    if (listed) return within(null, () => seam.side.fire(listed));
    const lockstep = this.#locksteps.get(seam);
    if (lockstep === undefined) return undefined;
    seam.state.trace?.add({ actor }, label);
    return within(null, () => ownPromise(lockstep.take({ actor, label })));
  }

  /** Lets every side act by itself, and fires the events that one lists. Returns whether it did. */
  free(seams: readonly Seam[]): boolean {
    return within(null, () => {
      this.#isFree = true;
      for (const lockstep of this.#locksteps.values()) lockstep?.end();
      this.#locksteps.clear();
      const seam = seams.find(({ side }) => side.events().length > 0);
      seam?.side.fire(seam.side.events()[0]!);
      return seam !== undefined;
    });
  }

  /** Repeats a call that only reads until it answers as the fake's did: a real kernel takes time. */
  catchUp(onFake: CallRecord, read: () => unknown): unknown {
    const deadlineMs = realNowMs() + CATCH_UP_MS;
    const isBehind = (answer: unknown): boolean => {
      const { op, status, result } = onFake;
      if (status !== 'returned' || isObject(answer) || this.#unlike.has(op)) return false;
      if (isObject(result) ? answer !== undefined && answer !== null : answer === result)
        return false;
      if (realNowMs() >= deadlineMs) this.#unlike.add(op);
      return !this.#unlike.has(op);
    };
    const later = async (answer: unknown): Promise<unknown> => {
      while (isBehind(answer)) {
        await new Promise((resolve) => realSetTimeout(resolve, 1));
        answer = await read();
      }
      return answer;
    };
    let answer = read();
    while (isBehind(answer)) answer = read();
    return answer instanceof Promise ? answer.then(later) : answer;
  }
}
