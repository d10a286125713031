/** Replays a token on the fakes, and records what happens. */
import type { SideEvent } from '../../core/declare/side.ts';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import type { EventSource } from '../../core/seam/pacer.ts';
import type { Settings } from '../../core/settings.ts';
import { describeDivergence } from '../../explore/replay/divergence.ts';
import { type Token, TokenError } from '../../explore/replay/token.ts';
import type { Scenario } from '../../explore/run/base-run.ts';
import type { RunObserver, Waiting } from '../../explore/run/observer.ts';
import { Run } from '../../explore/run/run.ts';
import { executeRuns } from '../../explore/run/run-loop.ts';
import { Follow } from '../../explore/strategies/follow.ts';
import { fakeMachine } from '../../hardware/fake-machine.ts';
import {
  drawNaming,
  type EventNote,
  type Expected,
  type Naming,
  namingOf,
  syncCallNaming,
  type Tick,
  type Time,
} from './recording.ts';

/** Two steps in one tick are at most 8 microtasks apart, and a fake's answer takes a few more. */
const MICROTASKS_COUNTED = 32;

export interface Recording {
  readonly run: Run;
  readonly ticks: readonly Tick[];
  /** The date at which the run's clock started. */
  readonly epochMs: number;
}

/** Rejects with a `TokenError` if the token no longer fits the scenario. */
export async function record(
  scenario: Scenario,
  token: Token,
  settings: Settings,
  signals: readonly AbortSignal[],
): Promise<Recording> {
  const onFakes: Settings = { ...settings, mode: 'fake', backendModes: undefined };
  const subject = { scenario, settings: onFakes, machine: fakeMachine(onFakes) };
  const recording = await executeRuns(subject, signals, function* (setup) {
    const observer = new TickRecorder(() => run.rig);
    const mode = { detailedSteps: Infinity, watched: true, patient: true, observer };
    const run: Run = new Run(setup, token.bounds, new Follow(token.choices), mode);
    yield run;
    return { run, ticks: observer.ticks, epochMs: setup.clock.epochMs };
  });
  const where = describeDivergence(token, recording.run);
  if (where === undefined) return recording;
  throw new TokenError(
    'outdated',
    `The replay token is outdated: on the fakes, the run diverged ${where}. Search again.`,
  );
}

class TickRecorder implements RunObserver {
  readonly ticks: Tick[] = [{ moves: [], expectations: [] }];
  readonly #rig: () => BaseRig;
  readonly #calls = new WeakMap<CallRecord, Expected>();
  /** Whether the run has been quiet since the last move. */
  #wasQuiet = false;
  #counter = { microtask: 0 };
  /** The last move or sync call, at which a forced run sets its clock. */
  #lastTimed: Time | undefined;
  /** Set while events may come before a sync call. */
  #beforeCall: EventNote[] | undefined;

  constructor(rig: () => BaseRig) {
    this.#rig = rig;
  }

  quiet(): void {
    this.#wasQuiet = true;
  }

  waiting(what: Waiting): () => void {
    const call = what.kind === 'request' ? what.request.call : undefined;
    const optional = what.kind === 'timer' || what.kind === 'immediate';
    const expected = this.#expect(namingOf(what), { call, optional });
    if (call) this.#calls.set(call, expected);
    return () => this.#move({ kind: 'release', expected });
  }

  answered(call: CallRecord): void {
    this.#move({ kind: 'answer', expected: this.#calls.get(call)! });
  }

  drew(kind: 'choice' | 'fault', label: string, count: number, value: number): void {
    const optional = kind === 'fault' && value === 0;
    this.#expect(drawNaming(kind, label), { draw: { value, count }, optional });
  }

  slowed(): void {
    Object.assign(this.#lastTimed!, { elapsedMs: this.#now().elapsedMs });
  }

  event(source: EventSource, { actor, label }: SideEvent): void {
    const event = { backend: source.name, actor, label };
    if (this.#beforeCall) this.#beforeCall.push(event);
    else this.#move({ kind: 'event', event });
  }

  syncCall(source: EventSource): () => void {
    const events: EventNote[] = (this.#beforeCall = []);
    return () => {
      this.#beforeCall = undefined;
      const { records, plan } = this.#rig().seams.find((seam) => seam.side === source)!;
      const call = records.at(-1)!;
      const optional = Boolean(plan.ops.get(call.op)!.declared.readOnly);
      this.#lastTimed = this.#expect(syncCallNaming(source.name, call), { call, events, optional });
    };
  }

  #expect(naming: Naming, rest: Pick<Expected, 'optional' | 'call' | 'events' | 'draw'>): Expected {
    const expected = { ...naming, ...this.#now(), tick: this.ticks.length - 1, ...rest };
    this.ticks.at(-1)!.expectations.push(expected);
    return expected;
  }

  #move(
    what: { kind: 'release' | 'answer'; expected: Expected } | { kind: 'event'; event: EventNote },
  ): void {
    if (this.#wasQuiet) {
      this.ticks.push({ moves: [], expectations: [] });
      const counter = (this.#counter = { microtask: 0 });
      const count = (): void => {
        if (++counter.microtask < MICROTASKS_COUNTED) void Promise.resolve().then(count);
      };
      void Promise.resolve().then(count);
    }
    this.#wasQuiet = false;
    const move = { ...what, ...this.#now(), microtask: this.#counter.microtask };
    this.ticks.at(-1)!.moves.push(move);
    this.#lastTimed = move;
  }

  #now(): Time {
    const { step, elapsedMs } = this.#rig().state.pacer;
    return { step, elapsedMs };
  }
}
