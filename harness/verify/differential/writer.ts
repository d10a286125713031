/** The `Sequence` that a model's actions write to, while their steps run on the fake. */
import { UsageError } from '../../support/errors.ts';
import type { Random } from '../../support/random.ts';
import { listOf } from '../../support/text.ts';
import { isThenable } from '../../support/values.ts';
import type { AnySequence } from './model.ts';
import type { Player } from './player.ts';
import { type ModelStep, Ref, resolve } from './step.ts';

/** How often `handle` gives one that is not live. */
const BAD_HANDLE_ODDS = 0.08;
const FORGED_NUMBER = 0xdead;

class NothingToPick extends Error {}

export class Writer implements AnySequence {
  readonly api = this.#calls('api');
  readonly standIn = this.#calls('standIn');
  readonly #player: Player;
  readonly #random: Random;
  readonly #kinds: readonly string[];
  #steps: ModelStep[] = [];

  constructor(player: Player, random: Random, kinds: readonly string[]) {
    this.#player = player;
    this.#random = random;
    this.#kinds = kinds;
  }

  /** The steps that the action adds. */
  write(action: (sequence: AnySequence) => unknown): ModelStep[] {
    this.#steps = [];
    try {
      if (!isThenable(action(this))) return this.#steps;
    } catch (error) {
      if (error instanceof NothingToPick) return [];
      throw error;
    }
    throw new UsageError("A model's action only writes steps, so it cannot be async.");
  }

  construct(name: string, ...args: unknown[]): Ref {
    return this.#add('new', name, args);
  }

  method(on: Ref, name: string, ...args: unknown[]): Ref {
    return this.#add('method', name, args, on);
  }

  value(name: string, value: unknown): Ref {
    return this.#add('value', name, [value]);
  }

  constant(name: string, value: unknown): Ref {
    return this.#add('constant', name, [value]);
  }

  member(name: string): Ref {
    return this.#add('read', name, []);
  }

  read(ref: Ref): void {
    this.#add('read', String(ref.path.at(-1) ?? ref.step.name), [], ref);
  }

  together(write: () => void): void {
    const first = this.#steps.length;
    write();
    for (const step of this.#steps.slice(first, -1)) step.overlaps = true;
  }

  handle(kind: string): Ref {
    const live = this.live(kind);
    if (!this.chance(BAD_HANDLE_ODDS)) return this.recent(live);
    const any = this.pick([...this.#player.handles].filter(([, it]) => it.kind === kind))[0];
    if (this.chance(0.7)) return new Ref(any);
    if (typeof this.#player.results.get(any) === 'object') {
      return this.chance(0.5) ? this.value('forged', {}) : this.#anyHandle();
    }
    // Whether a number of another kind is also one of this kind is up to each side's numbering.
    return this.value('forged', FORGED_NUMBER);
  }

  live(kind: string): Ref[] {
    if (!this.#kinds.includes(kind)) {
      throw new UsageError(
        `The model asks for a "${kind}". The handles are: ${listOf(this.#kinds)}.`,
      );
    }
    return [...this.#player.handles]
      .filter(([, handle]) => handle.kind === kind && handle.state === 'live')
      .map(([step]) => new Ref(step));
  }

  results(name: string): Ref[] {
    const steps = [...this.#player.results.keys()];
    return steps
      .filter((it) => it.name === name && !(it.kind === 'read' && it.on))
      .map((it) => new Ref(it));
  }

  peek(ref: Ref): unknown {
    return resolve(ref, this.#player.results);
  }

  pick<const T>(values: readonly T[]): T {
    if (values.length === 0) throw new NothingToPick();
    return values[this.below(values.length)]!;
  }

  recent<T>(values: readonly T[]): T {
    return this.pick(this.chance(0.5) ? values.slice(-2) : values);
  }

  below(limit: number): number {
    return this.#random.below(limit);
  }

  chance(odds: number): boolean {
    return this.#random.chance(odds);
  }

  #anyHandle(): Ref {
    const { handles, results } = this.#player;
    return new Ref(
      this.pick([...handles.keys()].filter((it) => typeof results.get(it) === 'object')),
    );
  }

  #add(kind: ModelStep['kind'], name: string, args: unknown[], on?: Ref): Ref {
    const step = { kind, name, on, args, overlaps: false };
    this.#steps.push(step);
    return new Ref(step);
  }

  #calls(kind: 'api' | 'standIn'): never {
    const get =
      (_: object, name: string) =>
      (...args: unknown[]): Ref =>
        this.#add(kind, name, args);
    return new Proxy({}, { get }) as never;
  }
}
