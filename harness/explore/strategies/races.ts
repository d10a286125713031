/** Which steps of a run depend on which, and which pairs of them could have gone the other way. */
import { type Access, ANYTHING } from '../../core/ledger/progress.ts';
import type { Step } from '../run/step.ts';

/** A step as `dpor` remembers it: what it touched, and nothing of the run that it was in. */
export interface Action {
  readonly id: number;
  /** An actor's own steps share its variables, so they all conflict. */
  readonly actor: number;
  /** It may touch anything. */
  readonly wild: boolean;
  readonly accesses: readonly Access[];
  /** The values of the choices made within it. */
  readonly variant: string;
  /** It is a poll or a timer, which the scheduler may decline to offer. */
  readonly optional: boolean;
}

const TAME = new Set(['start', 'join', 'word', 'call', 'event']);

export function actionOf(step: Step, withdraws: boolean): Action {
  const accesses = step.accesses ?? [];
  return {
    id: step.id,
    actor: step.task.root.key,
    wild: withdraws || step.polls || !TAME.has(step.kind) || accesses.includes(ANYTHING),
    accesses,
    variant: step.draws?.map((draw) => draw.value).join() ?? '',
    optional: step.probe !== undefined || step.kind === 'timer',
  };
}

/** For a step that has not been run from here, so that nothing is known of it. */
export function unknownAction(id: number): Action {
  return { id, actor: -1, wild: true, accesses: [], variant: '', optional: true };
}

export function conflict(a: Action, b: Action): boolean {
  if (a.actor === b.actor || a.wild || b.wild) return true;
  for (const x of a.accesses) {
    for (const y of b.accesses) if ((x.write || y.write) && overlap(x, y)) return true;
  }
  return false;
}

function overlap(x: Access, y: Access): boolean {
  return x.scope === y.scope && (x.part === y.part || x.part === undefined || y.part === undefined);
}

/** A race: at `position`, running `sequence` instead would reverse it. */
export interface Race {
  readonly position: number;
  readonly sequence: Action[];
}

export function* racesIn(taken: readonly Step[], actions: readonly Action[]): Generator<Race> {
  const words = (actions.length + 31) >>> 5;
  const bits = new Int32Array(words * actions.length);
  const precedes = (early: number, late: number): boolean =>
    (bits[late * words + (early >>> 5)]! & (1 << (early & 31))) !== 0;
  const order = (early: number, late: number): void => {
    for (let word = 0; word < words; word++)
      bits[late * words + word]! |= bits[early * words + word]!;
    bits[late * words + (early >>> 5)]! |= 1 << (early & 31);
  };

  const pairs: [number, number][] = [];
  for (let late = 1; late < actions.length; late++) {
    const { causes = [] } = taken[late]!;
    order(0, late);
    if (causes !== 'all') for (const cause of causes) order(cause, late);
    // Latest first, so that a step which is ordered through another is no race.
    for (let early = late - 1; early > 0; early--) {
      if (precedes(early, late) || !conflict(actions[early]!, actions[late]!)) continue;
      if (causes !== 'all') pairs.push([early, late]);
      order(early, late);
    }
  }

  for (const [early, late] of pairs) {
    const sequence: Action[] = [];
    for (let at = early + 1; at < actions.length; at++) {
      if (!precedes(early, at)) sequence.push(actions[at]!);
    }
    sequence.push(movedBefore(actions[late]!, actions[early]!));
    yield { position: early, sequence };
  }
}

/** What `action` would touch if it ran before `rival`, and so saw something else. */
function movedBefore(action: Action, rival: Action): Action {
  const [access, ...others] = action.accesses;
  if (access === undefined) return action;
  // What else a step does may depend on what it saw.
  if (others.length > 0 || access.before === undefined) return { ...action, wild: true };
  if (access.expected === undefined) return action;
  const seen = rival.accesses.find((it) => overlap(it, access))?.before ?? access.before;
  return { ...action, accesses: [{ ...access, before: seen, write: seen === access.expected }] };
}
