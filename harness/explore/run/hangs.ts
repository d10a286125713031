/** Says why a run did not end, and who was stuck. */
import type { Evidence } from '../../core/findings.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import type { Seam } from '../../core/seam/seam.ts';
import { entryText } from '../../report/calls.ts';
import { count } from '../../support/text.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { Step } from './step.ts';

const LONGEST_PERIOD = 256;
const SHOWN_ACTORS = 8;
const SHOWN_HANDLES = 6;

export interface Hang {
  readonly kind: 'deadlock' | 'livelock';
  readonly message: string;
  /** The last step worth showing: from there on, the run only repeats itself or stands still. */
  readonly step: number;
}

export function standstill(step: number): Hang {
  return { kind: 'deadlock', message: 'nothing can run, and the scenario has not ended', step };
}

/** For a run that reached its cap of steps. */
export function endlessRun(taken: readonly Step[], returned: boolean): Hang {
  const { start, period } = repetition(taken);
  const tail = taken.slice(-(period ?? LONGEST_PERIOD));
  const numberAt = (position: number): number =>
    taken[Math.min(position, taken.length - 1)]!.number;
  const isWork = (step: Step): boolean =>
    step.kind === 'timer' ? step.wakesSleeper && !step.task.housekeeping : !step.task.housekeeping;
  if (!returned && !tail.some(isWork)) {
    const message = 'only housekeeping timers still run, and the scenario has not ended';
    const last = taken.findLastIndex((step) => step.kind !== 'timer' && isWork(step));
    return { kind: 'deadlock', message, step: numberAt(last) };
  }
  const what = returned
    ? 'the scenario returned, but its work had not ended'
    : 'the scenario had not ended';
  const hint = period
    ? 'the last steps shown would repeat for ever'
    : 'raise maxSteps if it needs more';
  const message = `${what} after ${count(taken.length - 1, 'step')} of fair scheduling: ${hint}`;
  return { kind: 'livelock', message, step: numberAt(period ? start + period - 1 : Infinity) };
}

/** The shortest cycle that fills the last quarter of the run, and the position where it begins. */
function repetition(taken: readonly Step[]): { start: number; period?: number } {
  const same = (a: Step, b: Step): boolean =>
    a.kind === b.kind && a.name === b.name && a.location === b.location;
  for (let period = 1; period <= Math.min(LONGEST_PERIOD, taken.length / 8); period++) {
    let start = taken.length - period;
    while (start > 0 && same(taken[start - 1]!, taken[start - 1 + period]!)) start--;
    if (taken.length - start >= taken.length / 4) return { start, period };
  }
  return { start: taken.length };
}

/** Each stuck actor with its last call and the handles that it opened, then any other live ones. */
export function stuckActors(rig: BaseRig): Evidence[] {
  const entries = rig.state.trace?.entries;
  if (entries === undefined) return [];
  const live = rig.seams.flatMap((seam) => [...seam.table.unreleased]);
  const names: (string | undefined)[] = rig.actors.unfinished.map((actor) => actor.name);
  if (names.length === 0) names.push(undefined);
  for (const { name } of rig.actors.threads ?? []) names.push(name);

  const evidence = names.slice(0, SHOWN_ACTORS).map((actor): Evidence => {
    const last = entries.findLast(({ origin }) => origin.actor === actor && origin.site);
    const held = live.filter((handle) => handle.opened.actor === actor).map((it) => it.name);
    const call = last ? `last: ${entryText(last)}` : 'it has made no call of its own';
    const note = held.length > 0 ? `${call}; holds ${held.join(', ')}` : call;
    return { role: `stuck: ${actor ?? 'the scenario'}`, origin: { site: last?.origin.site }, note };
  });
  if (names.length > SHOWN_ACTORS) {
    evidence.push({
      role: 'stuck',
      origin: {},
      note: count(names.length - SHOWN_ACTORS, 'more actor'),
    });
  }
  const others = live.filter((handle) => !names.includes(handle.opened.actor));
  for (const { opened, name } of others.slice(0, SHOWN_HANDLES)) {
    evidence.push({ role: `live: ${name}`, origin: opened });
  }
  const hints = [...rig.seams.flatMap(ignoredCallbacks), rig.state.modules.advice()];
  for (const note of hints) if (note) evidence.push({ role: 'hint', origin: {}, note });
  return evidence;
}

/** The usual cause of a first deadlock: a stub calls back only if its operation says that it does. */
function ignoredCallbacks({ parts, plan, records }: Seam): string[] {
  if (parts !== undefined) return [];
  const ignoring = records.filter(({ op, args }) => {
    const { callback, fake } = plan.ops.get(op)!.declared as {
      callback?: unknown;
      fake?: AnyFunction;
    };
    const isTaken = fake !== undefined && fake.length >= args.length;
    return args.at(-1) === '[Function]' && callback === undefined && !isTaken;
  });
  return [...new Set(ignoring.map(({ op }) => op))].map(
    (op) =>
      `${plan.name}.${op} was given a function. For its stub to call that, declare \`callback: true\`.`,
  );
}
