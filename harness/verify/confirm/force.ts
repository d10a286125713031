/** Runs a scenario on the real sides in the order of its recording, and cleans up after it. */
import type { Machine } from '../../core/seam/machine.ts';
import { modeOf, type Settings } from '../../core/settings.ts';
import type { Scenario } from '../../explore/run/base-run.ts';
import { installScopes } from '../../explore/shims/install.ts';
import { TestMachine } from '../../hardware/test-machine.ts';
import { isHang } from '../../report/failing-entry.ts';
import { settlesWithin } from '../../support/real-time.ts';
import { type Departure, Matcher } from './matcher.ts';
import { RealRun } from './real-run.ts';
import type { Recording } from './record.ts';
import type { Tick } from './recording.ts';
import { QUIET_MS, Replayer } from './replayer.ts';

/** How many of an endless run's repeats are forced, before it is left to go on by itself. */
const TICKS_PAST_THE_FAILURE = 500;

export interface Conditions {
  readonly settings: Settings;
  readonly patienceMs: number;
  readonly signals: readonly AbortSignal[];
  /** The test's, whose devices the run then shares. Its owner closes it. */
  readonly machine: Machine | undefined;
}

export interface ForcedRun {
  readonly run: RealRun;
  readonly departure: Departure | undefined;
}

export async function force(
  scenario: Scenario,
  recording: Recording,
  { settings, patienceMs, signals, machine: given }: Conditions,
): Promise<ForcedRun> {
  const { ticks, obstacle } = forcible(recording, settings);
  const hang = recording.run.findings.find(isHang);
  const limitMs = hang ? Math.min(QUIET_MS, patienceMs) : patienceMs;
  const own = given
    ? undefined
    : new TestMachine(settings, { test: 'a confirmation', timeoutMs: 0 });
  const matcher = new Matcher(ticks);
  const run = new RealRun(matcher, {
    settings,
    rules: recording.run.bounds,
    machine: given ?? own!,
    epochMs: recording.epochMs,
    loopLimitMs: limitMs,
  });
  const { rig } = run;
  const replayer = new Replayer(run, matcher, patienceMs, signals);
  const uninstall = installScopes();
  try {
    if (ticks.length === 0) matcher.stop();
    run.start(scenario);
    await replayer.follow(ticks);
    const stuck = await replayer.finish(limitMs);
    if (stuck === undefined) {
      run.recordLeftovers(recording.run.bounds.leftoverTimers);
    } else {
      // Only the explorer can tell an interval's firings from progress, so its word is kept.
      const message = 'the scenario had not ended, though nothing was held back any more';
      run.recordHang(hang?.kind ?? stuck, message);
    }
    return { run, departure: matcher.departure ?? obstacle };
  } finally {
    const cleanUp = async (): Promise<void> => {
      await settlesWithin(Promise.resolve(rig.cleanUp()), patienceMs);
    };
    own?.cancelWait();
    await (own ? own.close(rig.state.ledger, cleanUp) : cleanUp()).finally(uninstall);
  }
}

/** The ticks to force: none from a fault on that only a fake can produce. */
function forcible(
  { run, ticks }: Recording,
  settings: Settings,
): { ticks: Tick[]; obstacle?: Departure } {
  const failing = ticks.findIndex(({ moves }) => moves.some(({ step }) => step >= run.steps));
  const all = ticks.slice(0, Math.max(failing, 0) + TICKS_PAST_THE_FAILURE);
  const fakeOnly = new Set(
    run.rig.seams
      .filter(({ plan }) => modeOf(settings, plan.name) === 'hardware')
      .flatMap(({ plan, records }) =>
        records.filter(({ op, fault }) =>
          plan.ops.get(op)!.faults.some((it) => it.name === fault && it.declared.fakeOnly),
        ),
      ),
  );
  for (const [index, { expectations, moves }] of all.entries()) {
    const calls = [
      ...moves.flatMap((move) =>
        move.kind === 'release' ? { ...move.expected, step: move.step } : [],
      ),
      ...expectations.filter((expected) => expected.events),
    ];
    const { call, step = 0 } = calls.find((it) => it.call && fakeOnly.has(it.call)) ?? {};
    if (call === undefined) continue;
    const reason = `only the fake can produce the fault ${call.op}:${call.fault}`;
    return { ticks: all.slice(0, index), obstacle: { step, reason, isBlocked: true } };
  }
  return { ticks: all };
}
