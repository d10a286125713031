/**
 * A task is a chain of steps, inferred without tracking promises: what a step leaves pending
 * belongs to the step's task, and anything more to a new child. Strategies use tasks only as a
 * guide, so a wrong guess costs efficiency and never a schedule.
 */
import type { Probe } from '../core/driver.ts';
import { mix } from '../core/hash.ts';

/** A read that has given the same answer this many times is taken for a polling loop. */
const POLL_LIMIT = 3;

interface Reading {
  readonly probe: Probe;
  version: number;
  result: unknown;
  repeats: number;
}

export class Task {
  /** Much the same in every run, for strategies that learn from earlier runs and for shrinking. */
  readonly key: number;
  /** The actor, timer or fake that it descends from. */
  readonly root: Task;
  /** Whether it descends from an interval or an unreferenced timer. */
  housekeeping: boolean;
  /** Whether it has had its one chance to go on polling while the others wait. */
  hasPersisted = false;
  steps = 0;
  /** These three are free for the strategy. */
  priority = -1;
  lastShape = 0;
  previousShape = 0;
  #children = 0;
  #readings: Map<number, Reading> | undefined;

  constructor(key: number, root: Task | undefined, housekeeping: boolean) {
    this.key = key;
    this.root = root ?? this;
    this.housekeeping = housekeeping;
  }

  child(isRoot: boolean): Task {
    const child = new Task(
      mix(this.key, ++this.#children),
      isRoot ? undefined : this.root,
      this.housekeeping,
    );
    if (!isRoot) child.lastShape = this.lastShape;
    return child;
  }

  /** Returns whether the task is now polling. */
  noteRead(probe: Probe, result: unknown): boolean {
    const version = probe.version();
    const reading = (this.#readings ??= new Map<number, Reading>()).get(probe.key);
    if (reading === undefined) {
      this.#readings.set(probe.key, { probe, version, result, repeats: 1 });
      return false;
    }
    const same =
      typeof result === 'object' ? version === reading.version : result === reading.result;
    reading.repeats = same ? reading.repeats + 1 : 1;
    reading.version = version;
    reading.result = result;
    return reading.repeats >= POLL_LIMIT;
  }

  noteWrite(): void {
    this.#readings = undefined;
  }

  /** Whether this read would only repeat itself: nothing that the task has read has changed. */
  wouldSpin(probe: Probe): boolean {
    if ((this.#readings?.get(probe.key)?.repeats ?? 0) < POLL_LIMIT) return false;
    for (const reading of this.#readings!.values()) {
      if (reading.repeats > 1 && reading.probe.version() !== reading.version) return false;
    }
    return true;
  }
}
