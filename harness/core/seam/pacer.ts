/**
 * A pacer decides when things happen in a rig. A plain test's lets everything happen at once. The
 * explorer's makes each request wait its turn, and records the order as a sequence of choices.
 */
import type { SideEvent } from '../declare/side.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import type { AccessLog, Progress } from '../ledger/progress.ts';

/** A read that changes nothing. Repeating it is pointless for as long as `version` stays the same. */
export interface Probe {
  /** A hash of what is read. */
  readonly key: number;
  version(): number;
}

/** Something that is ready to happen and waits for its turn: a scheduling point. */
export interface StepRequest {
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
  readonly joins?: { readonly firstStart: StepRequest; readonly finishes: readonly number[] };
  readonly run: () => void;
}

/** A backend whose fake can act by itself. */
export interface EventSource {
  readonly name: string;
  events(): readonly SideEvent[];
  fire(event: SideEvent): void;
}

/** Gives the rig's code its turns. */
interface Turns {
  schedule(request: StepRequest): void;
  /** For code with real threads: the next request is this thread's, whichever step makes it. */
  continueThread?(thread: object, ownsStep: boolean): void;
  /** An async call has its answer, which `deliver` passes on. Without this it goes on at once. */
  readonly answer?: ((call: CallRecord, deliver: () => void) => void) | undefined;
  /** Real asynchronous work of the kit's or a side's, which `idle` and the scheduler wait for. */
  outside<T>(work: Promise<T>): Promise<T>;
  idle(): Promise<void>;
  /** The rig has closed. */
  stop(): void;
}

/** Lets fakes do what they do by themselves, such as landing a transfer. */
interface SideEvents {
  addSource?(source: EventSource): void;
  /** A source may offer events that it did not offer before. */
  wake?(): void;
  /** A call is about to take effect, and the source's events may come first. */
  beforeCall(source: EventSource, sync: boolean): void;
}

/** Serves `rig.drop` and `rig.collect`. */
interface GarbageCollector {
  drop?(target: object): void;
  collect(): Promise<void>;
}

/** Makes the choices that fall within a step. */
export interface Decider {
  /** Whether a fault of the explorer's own may fire now. */
  readonly mayInject: boolean;
  /** One of `count` values. */
  choose(label: string, count: number): number;
  /** One of `count` ways to fail a call, from 1, or 0 for none. */
  chooseFault(label: string, count: number): number;
}

/** Hears of reads and writes, to tell a loop that polls from one that makes progress. */
export interface PollLog {
  noteRead(probe: Probe, result: unknown): void;
  noteWrite(): void;
}

/** A plain test has none of the optional parts. */
export interface Pacer extends Progress, Turns, SideEvents, GarbageCollector {
  /** Whether it forces an explored run's order on the real sides, which a search may not open. */
  readonly forces?: boolean;
  readonly decider?: Decider;
  readonly accesses?: AccessLog | undefined;
  readonly polls?: PollLog;
}
