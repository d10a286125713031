/**
 * A task is a chain of steps, inferred without tracking promises: what a step leaves pending
 * belongs to the step's task, and anything more to a new child. Strategies use tasks only as a
 * guide, so a wrong guess costs efficiency and never a schedule.
 */
import type { Probe } from '../../core/seam/pacer.ts';
import { mix } from '../../support/hash.ts';

interface Reading {
  readonly probe: Probe;
  version: number;
  result: unknown;
  repeats: number;
}

export class Task {
  /** Counts the tasks of its run, from 0. A strategy can index its own notes by it. */
  readonly serial: number;
  /** Much the same in every run, for strategies that learn from earlier runs and for shrinking. */
  readonly key: number;
  /** The actor, timer or fake that it descends from. */
  readonly root: Task;
  /** The task that it split off from, unless it is a root. */
  readonly parent: Task | undefined;
  /** Whether it descends from an interval or an unreferenced timer. */
  housekeeping: boolean;
  /** Whether it has had its one chance to go on polling while the others wait. */
  hasPersisted = false;
  steps = 0;
  readonly #run: { tasks: number };
  #children = 0;
  #readings: Map<number, Reading> | undefined;

  constructor(key: number, parent?: Task, housekeeping = false, run = { tasks: 0 }) {
    this.serial = run.tasks++;
    this.#run = run;
    this.key = key;
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.housekeeping = housekeeping;
  }

  child(isRoot: boolean): Task {
    const key = mix(this.key, ++this.#children);
    return new Task(key, isRoot ? undefined : this, this.housekeeping, this.#run);
  }

  /** A task of the same run that descends from no other. */
  peer(key: number): Task {
    return new Task(key, undefined, false, this.#run);
  }

  /** Returns how many times in a row that read has given this answer. */
  noteRead(probe: Probe, result: unknown): number {
    const version = probe.version();
    const reading = (this.#readings ??= new Map<number, Reading>()).get(probe.key);
    if (reading === undefined) {
      this.#readings.set(probe.key, { probe, version, result, repeats: 1 });
      return 1;
    }
    const same =
      typeof result === 'object' ? version === reading.version : result === reading.result;
    reading.repeats = same ? reading.repeats + 1 : 1;
    reading.version = version;
    reading.result = result;
    return reading.repeats;
  }

  noteWrite(): void {
    this.#readings = undefined;
  }

  repeatsOf(probe: Probe): number {
    return this.#readings?.get(probe.key)?.repeats ?? 0;
  }

  /** Whether nothing that the task reads again and again has changed since it last looked. */
  get seesNoChange(): boolean {
    for (const reading of this.#readings!.values()) {
      if (reading.repeats > 1 && reading.probe.version() !== reading.version) return false;
    }
    return true;
  }
}
