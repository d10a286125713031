/** Replays a token on the fakes, and takes down what happens. */
import type { CallRecord } from '../../core/calls.ts';
import type { Driver, EventSource, Point } from '../../core/driver.ts';
import type { Settings } from '../../core/settings.ts';
import type { VirtualTimer } from '../../explore/ambient/clock.ts';
import { Finalizers, type Registration } from '../../explore/ambient/finalizers.ts';
import type { Pause } from '../../explore/pump.ts';
import { describeDivergence } from '../../explore/replay.ts';
import { Run, type Scenario, type Stage } from '../../explore/run.ts';
import { perform } from '../../explore/session.ts';
import { Follow } from '../../explore/strategies/follow.ts';
import { type Token, TokenError } from '../../explore/token.ts';
import {
  type Beat,
  callbackNaming,
  type Cue,
  drawNaming,
  type EventNote,
  FINALIZER,
  IDLE,
  type Naming,
  pointNaming,
  syncCallNaming,
  type Time,
  timerNaming,
} from './script.ts';

/** Two steps in one tick are at most 8 microtasks apart, and a fake's answer takes a few more. */
const TICKS_COUNTED = 32;

export interface Lesson {
  readonly run: Run;
  readonly beats: readonly Beat[];
  /** The date at which the run's clock started. */
  readonly epochMs: number;
}

/** Rejects with a `TokenError` if the token no longer fits the scenario. */
export async function learn(
  scenario: Scenario,
  token: Token,
  settings: Settings,
  signals: readonly AbortSignal[],
): Promise<Lesson> {
  const notes = new Notes();
  const onFakes: Settings = { ...settings, mode: 'fake', backendModes: undefined };
  const lesson = await perform(scenario, onFakes, signals, function* (stage) {
    const epochMs = stage.clock.read().now;
    const run = new NotedRun(stage, token, notes);
    yield run;
    return { run, beats: notes.beats, epochMs };
  });
  const where = describeDivergence(token, lesson.run);
  if (where === undefined) return lesson;
  throw new TokenError(
    'outdated',
    `The replay token is outdated: on the fakes, the run diverged ${where}. Search again.`,
  );
}

class Notes {
  readonly beats: Beat[] = [{ moves: [], cues: [] }];
  run!: Run;
  /** Whether the run has been quiet since the last move. */
  wasQuiet = false;
  #clock = { tick: 0 };
  readonly #calls = new WeakMap<CallRecord, Cue>();
  readonly #sources = new Map<EventSource, EventSource>();
  /** Set while events may come before a sync call. */
  #beforeCall: EventNote[] | undefined;

  cue(naming: Naming, rest: Partial<Cue> = {}): Cue {
    const cue = {
      ...naming,
      ...this.#now(),
      beat: this.beats.length - 1,
      optional: false,
      ...rest,
    };
    this.beats.at(-1)!.cues.push(cue);
    return cue;
  }

  /** The callback, with its every call noted as the release of that cue. */
  releasing<T>(cue: Cue, callback: () => T): () => T {
    return () => {
      this.#move({ kind: 'release', cue });
      return callback();
    };
  }

  /** The driver, with all that passes through it noted. */
  spy(driver: Driver): Driver {
    const draw =
      (kind: 'choice' | 'fault', choose: (label: string, count: number) => number) =>
      (label: string, count: number): number => {
        const value = choose(label, count);
        const optional = kind === 'fault' && value === 0;
        this.cue(drawNaming(kind, label), { draw: { value, count }, optional });
        return value;
      };
    const idle = (): Promise<void> => {
      const ended = driver.idle();
      void ended.then(this.releasing(this.cue(IDLE), () => {}));
      return ended;
    };
    const noting: Partial<Driver> = {
      schedule: (point) => driver.schedule(this.#notePoint(point)),
      answer: (call, deliver) => {
        this.#move({ kind: 'answer', cue: this.#calls.get(call)! });
        deliver();
      },
      choose: draw('choice', (label, count) => driver.choose(label, count)),
      chooseFault: draw('fault', (label, count) => driver.chooseFault(label, count)),
      addSource: (source) => driver.addSource(this.#noted(source)),
      beforeCall: (source, sync) => {
        const events: EventNote[] = (this.#beforeCall = []);
        try {
          driver.beforeCall(this.#noted(source), sync);
        } finally {
          this.#beforeCall = undefined;
        }
        if (sync) this.#noteSyncCall(source, events);
      },
      idle,
      collect: idle,
    };
    return new Proxy(driver, {
      get(_, key: keyof Driver): unknown {
        const member: unknown = Reflect.get(noting, key) ?? Reflect.get(driver, key);
        return typeof member === 'function' ? member.bind(driver) : member;
      },
    });
  }

  /** The point keeps its identity, by which a join names its first start. */
  #notePoint(point: Point): Point {
    const cue = this.cue(pointNaming(point), { call: point.call });
    if (point.call) this.#calls.set(point.call, cue);
    return Object.assign(point, { run: this.releasing(cue, point.run) });
  }

  #noteSyncCall(source: EventSource, events: EventNote[]): void {
    const { records, plan } = this.run.rig.seams.find((seam) => seam.port === source)!;
    const call = records.at(-1)!;
    const optional = Boolean(plan.ops.get(call.op)!.declared.readOnly);
    this.cue(syncCallNaming(source.name, call), { call, events, optional });
  }

  #noted(source: EventSource): EventSource {
    const noted = this.#sources.get(source) ?? {
      name: source.name,
      events: () => source.events(),
      fire: (happening) => {
        const event = { backend: source.name, actor: happening.actor, label: happening.label };
        if (this.#beforeCall) this.#beforeCall.push(event);
        else this.#move({ kind: 'event', event });
        source.fire(happening);
      },
    };
    this.#sources.set(source, noted);
    return noted;
  }

  #move(
    what: { kind: 'release' | 'answer'; cue: Cue } | { kind: 'event'; event: EventNote },
  ): void {
    if (this.wasQuiet) {
      this.beats.push({ moves: [], cues: [] });
      const clock = (this.#clock = { tick: 0 });
      const count = (): void => {
        if (++clock.tick < TICKS_COUNTED) void Promise.resolve().then(count);
      };
      void Promise.resolve().then(count);
    }
    this.wasQuiet = false;
    this.beats.at(-1)!.moves.push({ ...what, ...this.#now(), tick: this.#clock.tick });
  }

  #now(): Time {
    const { step, elapsedMs } = this.run.rig.world.driver;
    return { step, elapsedMs };
  }
}

/** Notes what reaches a run from the shims, and so never passes its driver. */
class NotedRun extends Run {
  readonly #notes: Notes;
  readonly #finalizers: Finalizers;
  readonly #timers = new WeakSet<VirtualTimer>();

  constructor(stage: Stage, token: Token, notes: Notes) {
    super(stage, token.rules, new Follow(token.choices), {
      detailedSteps: Infinity,
      watched: true,
      patient: true,
      spy: (driver) => notes.spy(driver),
    });
    notes.run = this;
    this.#notes = notes;
    this.#finalizers = new NotedFinalizers(notes);
  }

  override get finalizers(): Finalizers {
    return this.#finalizers;
  }

  override advance(): boolean | Pause {
    this.#notes.wasQuiet = true;
    return super.advance();
  }

  override noteArmed(timer: VirtualTimer): void {
    super.noteArmed(timer);
    if (this.#timers.has(timer)) return;
    this.#timers.add(timer);
    const cue = this.#notes.cue(timerNaming(timer.delayMs), { optional: true });
    Object.assign(timer, { callback: this.#notes.releasing(cue, timer.callback) });
  }

  override queueImmediate(callback: () => void): () => void {
    const cue = this.#notes.cue(callbackNaming('immediate'), { optional: true });
    return super.queueImmediate(this.#notes.releasing(cue, callback));
  }
}

class NotedFinalizers extends Finalizers {
  readonly #notes: Notes;

  constructor(notes: Notes) {
    super();
    this.#notes = notes;
  }

  override drop(target: object): Registration[] {
    const registrations = super.drop(target);
    for (const registration of registrations) {
      const finalize = registration.finalize.bind(registration);
      registration.finalize = this.#notes.releasing(this.#notes.cue(FINALIZER), finalize);
    }
    return registrations;
  }
}
