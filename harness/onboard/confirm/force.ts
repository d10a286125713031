/** Runs a scenario on the real sides in the order of its lesson, and cleans up after it. */
import { settlesWithin } from '../../core/real-time.ts';
import { modeOf, type Settings } from '../../core/settings.ts';
import type { Station } from '../../core/station.ts';
import { stuckActors } from '../../explore/hangs.ts';
import type { Scenario } from '../../explore/run.ts';
import { isHang } from '../../report/failing-entry.ts';
import { RunnerStation } from '../station.ts';
import { Director, QUIET_MS } from './director.ts';
import type { Lesson } from './learn.ts';
import { type Departure, Prompter } from './prompter.ts';
import { RealRun } from './real-run.ts';
import { installScopes } from './scope.ts';
import type { Beat } from './script.ts';

/** How many of an endless run's repeats are forced, before it is left to go on by itself. */
const BEATS_PAST_THE_FAILURE = 500;

export interface Conditions {
  readonly settings: Settings;
  readonly patienceMs: number;
  readonly signals: readonly AbortSignal[];
  /** The test's, whose devices the run then shares. Its owner closes it. */
  readonly station: Station | undefined;
}

export interface Performance {
  readonly run: RealRun;
  readonly departure: Departure | undefined;
}

export async function force(
  scenario: Scenario,
  lesson: Lesson,
  { settings, patienceMs, signals, station: given }: Conditions,
): Promise<Performance> {
  const { beats, obstacle } = forcible(lesson, settings);
  const hang = lesson.run.findings.find(isHang);
  const limitMs = hang ? Math.min(QUIET_MS, patienceMs) : patienceMs;
  const own = given
    ? undefined
    : new RunnerStation(settings, { test: 'a confirmation', timeoutMs: 0 });
  const prompter = new Prompter(beats);
  const run = new RealRun(prompter, {
    settings,
    station: given ?? own!,
    epochMs: lesson.epochMs,
    loopLimitMs: limitMs,
  });
  const { rig } = run;
  const director = new Director(run, prompter, patienceMs, signals);
  const uninstall = installScopes();
  try {
    if (beats.length === 0) prompter.stop();
    run.start(scenario);
    await director.follow(beats);
    const stuck = await director.finish(limitMs);
    if (stuck === undefined) {
      judgeEnd(run, lesson);
    } else {
      // Only the explorer can tell an interval's firings from progress, so its word is kept.
      const message = 'the scenario had not ended, though nothing was held back any more';
      rig.world.ledger.record(hang?.kind ?? stuck, message, stuckActors(rig));
    }
    return { run, departure: prompter.departure ?? obstacle };
  } finally {
    const cleanUp = async (): Promise<void> => {
      await settlesWithin(Promise.resolve(rig.cleanUp()), patienceMs);
    };
    own?.cancelWait();
    await (own ? own.close(rig.world.ledger, cleanUp) : cleanUp()).finally(uninstall);
  }
}

/** The beats to force: none from a fault on that only a fake can produce. */
function forcible(
  { run, beats }: Lesson,
  settings: Settings,
): { beats: Beat[]; obstacle?: Departure } {
  const failing = beats.findIndex(({ moves }) => moves.some(({ step }) => step >= run.steps));
  const all = beats.slice(0, Math.max(failing, 0) + BEATS_PAST_THE_FAILURE);
  const fakeOnly = new Set(
    run.rig.seams
      .filter(({ plan }) => modeOf(settings, plan.name) === 'hardware')
      .flatMap(({ plan, records }) =>
        records.filter(({ op, fault }) =>
          plan.ops.get(op)!.faults.some((it) => it.name === fault && it.declared.fakeOnly),
        ),
      ),
  );
  for (const [index, { cues, moves }] of all.entries()) {
    const calls = [
      ...moves.flatMap((move) => (move.kind === 'release' ? { ...move.cue, step: move.step } : [])),
      ...cues.filter((cue) => cue.events),
    ];
    const { call, step = 0 } = calls.find((it) => it.call && fakeOnly.has(it.call)) ?? {};
    if (call === undefined) continue;
    const reason = `only the fake can produce the fault ${call.op}:${call.fault}`;
    return { beats: all.slice(0, index), obstacle: { step, reason, isBlocked: true } };
  }
  return { beats: all };
}

function judgeEnd(run: RealRun, lesson: Lesson): void {
  run.rig.recordLeaks();
  if (lesson.run.rules.leftoverTimers !== 'fail') return;
  for (const timer of run.clock.upcoming.filter((it) => it.hasRef())) {
    const message = `a timer of ${timer.delayMs} ms was left running`;
    const evidence = [{ role: 'set', origin: run.originOf(timer) }];
    run.rig.world.ledger.record('leftover-timer', message, evidence);
  }
}
