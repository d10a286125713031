/**
 * What decides when things happen. A plain test's driver lets everything happen at once; the
 * explorer's turns each request below into an entry of its sequence of choices.
 */
import type { CallRecord } from './calls.ts';
import type { SideEvent } from './side.ts';

/** Shared state that a step touched. Without a `part` it is the whole scope. */
export interface Access {
  readonly scope: string;
  readonly part: string | undefined;
  readonly write: boolean;
  /** For a word: its value before the access, and for a compare-exchange the value it needs. */
  readonly before?: number;
  readonly expected?: number | undefined;
}

/** A read that changes nothing. Repeating it is pointless for as long as `version` stays the same. */
export interface Probe {
  /** A hash of what is read. */
  readonly key: number;
  version(): number;
}

/** Something that is ready to happen and waits for its turn: a scheduling point. */
export interface Point {
  readonly kind: 'call' | 'word' | 'step' | 'start' | 'join';
  /** The same in every run: an operation, a label, an actor's name. */
  readonly name: string;
  /** The state that it will touch, as far as that is known beforehand. */
  readonly location?: string | undefined;
  readonly probe?: Probe | undefined;
  readonly call?: CallRecord;
  /** For a start: whether it is the first of its actors, which their join refers to. */
  readonly leads?: boolean;
  /** For a join: the first actor's start, and the positions at which the actors finished. */
  readonly joins?: { readonly firstStart: Point; readonly finishes: readonly number[] };
  readonly run: () => void;
}

/** A backend whose fake can act by itself. */
export interface EventSource {
  readonly name: string;
  events(): readonly SideEvent[];
  fire(event: SideEvent): void;
}

export interface Driver {
  readonly explores: boolean;
  /** Whether it forces an explored run's order on the real sides, which a search may not open. */
  readonly forces?: boolean;
  /** Whether to pay for stacks and a trace. A search does so only to replay a failure. */
  readonly detailed: boolean;
  /** Whether `touch` has a listener. */
  readonly tracksAccesses: boolean;
  /** The current step's number in a report, and its position among all steps, the kit's included. */
  readonly step: number;
  readonly position: number;
  /** Virtual time since the run began. */
  readonly elapsedMs: number;
  /** Whether a fault of the explorer's own may fire now. */
  readonly mayInject: boolean;

  schedule(point: Point): void;
  /** An async call has its answer, which `deliver` passes on. Without this it goes on at once. */
  answer?(call: CallRecord, deliver: () => void): void;
  /** One of `count` values. */
  choose(label: string, count: number): number;
  /** One of `count` ways to fail a call, from 1, or 0 for none. */
  chooseFault(label: string, count: number): number;

  addSource(source: EventSource): void;
  /** The source may offer events that it did not offer before. */
  wake(): void;
  /** A call is about to take effect, and the source's events may come first. */
  beforeCall(source: EventSource, sync: boolean): void;

  touch(access: Access): void;
  /** A name for something made now that is the same in every run that makes it the same way. */
  stableKey(): string;
  noteRead(probe: Probe, result: unknown): void;
  noteWrite(): void;

  /** Real asynchronous work of the kit's or a side's, which `idle` and the scheduler wait for. */
  outside<T>(work: Promise<T>): Promise<T>;
  idle(): Promise<void>;
  drop(target: object): void;
  collect(): Promise<void>;
  /** The rig has closed. */
  stop(): void;
}
