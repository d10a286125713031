/** Depth-first search over the sequence of choices: an odometer whose wheels appear as it turns. */
import { mix } from '../../support/hash.ts';
import type { Candidates } from '../run/choices.ts';
import type { DrawKind } from '../run/step.ts';
import type { Strategy } from './strategy.ts';

export class Odometer {
  /** Whether the wheels were asked for differently than in the run that made them. */
  strayed = false;
  readonly #wheels: { value: number; readonly count: number; readonly print: number }[] = [];
  #at = 0;

  /** The value of the next wheel. `print` is anything that should be the same each time. */
  read(count: number, print: number): number {
    const wheel = this.#wheels[this.#at++];
    if (wheel === undefined) this.#wheels.push({ value: 0, count, print });
    else if (wheel.count === count && wheel.print === print) return wheel.value;
    else this.strayed = true;
    return 0;
  }

  /** Whether the run ended before it had read every wheel that it was meant to. */
  get endedEarly(): boolean {
    return this.#at < this.#wheels.length;
  }

  rewind(): void {
    this.#at = 0;
  }

  /** Moves to the next combination, or returns false if there is none. */
  turn(): boolean {
    this.rewind();
    for (let wheel; (wheel = this.#wheels.at(-1)); this.#wheels.pop()) {
      if (++wheel.value < wheel.count) return true;
    }
    return false;
  }
}

export class Exhaustive implements Strategy {
  strayedAt: number | undefined;
  #odometer = new Odometer();
  #more = true;
  #position = 0;
  /** A hash of the steps so far, so that a change in a step with no choice is noticed too. */
  #history = 0;

  startRun(): boolean {
    this.#position = 0;
    this.#history = 0;
    return this.#more;
  }

  restart(): void {
    this.#odometer = new Odometer();
    this.#more = true;
  }

  pickStep({ steps, usual }: Candidates): number {
    this.#position++;
    const index = steps.length === 1 ? 0 : (usual + this.#read(steps.length)) % steps.length;
    this.#history = mix(this.#history, steps[index]!.hash);
    return index;
  }

  draw(_kind: DrawKind, count: number): number {
    return this.#read(count);
  }

  #read(count: number): number {
    const value = this.#odometer.read(count, this.#history);
    if (this.#odometer.strayed) this.strayedAt ??= this.#position;
    return value;
  }

  endRun(): void {
    if (this.#odometer.endedEarly) this.strayedAt ??= this.#position;
    this.#more = this.#odometer.turn();
  }
}
