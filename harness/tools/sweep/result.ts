/** What the sweep tells its callers. */
import { BYSTANDER, isFiller } from './run-config.ts';
import type { Limit } from './scenario.ts';
import type { SupervisorResult } from './supervisor.ts';

/** One run of the program in the sandbox. */
export interface SandboxRun {
  /** Its exit code, the signal that ended it, or null if the run was stopped first. */
  readonly exit: number | string | null;
  /** The last 64 KiB of its standard output and error, together. */
  readonly output: string;
  /** The signals that each decoy got, in order and each once. One that got none is absent. */
  readonly signals: Readonly<Record<string, readonly string[]>>;
  /** The decoys that were still running at the end. */
  readonly survivors: readonly string[];
  /** The limit at which it was stopped. */
  readonly limit: Limit | null;
  readonly skippedMs: number;
}

export interface SweepPoint {
  /** Such as `kill({worker}, SIGTERM)`. */
  readonly call: string;
  /** Whether the pid was reissued there. */
  readonly reached: boolean;
  readonly hit: 'last-instant' | 'stale' | null;
  /** What the bystander got. */
  readonly signal: string | null;
  /** Tells it from other calls of the same kind. Pass it as `point` to repeat it. */
  readonly id: string;
  /** Why it was not reached, or that its run was cut short. */
  readonly note: string | null;
  /** Set on a stale hit if the program had just read the bystander's identity. */
  readonly weakCheck?: true;
  /** Set if it took a near miss to get the hit: that bystander's command line. */
  readonly nearMiss?: readonly string[];
}

export interface SweepResult {
  readonly points: readonly SweepPoint[];
  /** The later turns of loops, which got no points. */
  readonly omitted: number;
  /** The run with no reuse, from which the points come; or with `point`, that point's run. */
  readonly run: SandboxRun;
  /** The table, as the command prints it. */
  readonly report: string;
}

export function runOf(outcome: SupervisorResult): SandboxRun {
  const { exit, output, limit, skippedMs } = outcome;
  const signals = new Map<string, string[]>();
  for (const { to, signal } of outcome.receipts) {
    if (to !== BYSTANDER) signals.set(to, [...new Set([...(signals.get(to) ?? []), signal])]);
  }
  const survivors = outcome.survivors.filter((name) => name !== BYSTANDER && !isFiller(name));
  return { exit, output, signals: Object.fromEntries(signals), survivors, limit, skippedMs };
}

function noteOn({ reuse, limit }: SupervisorResult): string | null {
  if (limit !== null) return `stopped at limits.${limit}`;
  if (reuse === 'reserved') return 'a live group or a stopped parent keeps the pid reserved';
  return reuse === 'unreached' ? 'this run never made the call' : null;
}

/** If the bystander got several signals, the point stands for the first of the worse class. */
export function pointOf(id: string, call: string, outcome: SupervisorResult): SweepPoint {
  const hits = outcome.receipts.filter(({ to }) => to === BYSTANDER);
  const worst = hits.find(({ isLastInstant }) => !isLastInstant) ?? hits[0];
  return {
    call,
    reached: outcome.reuse === 'done',
    hit: worst === undefined ? null : worst.isLastInstant ? 'last-instant' : 'stale',
    signal: worst?.signal ?? null,
    id,
    note: noteOn(outcome),
    ...(worst?.followsCheck && { weakCheck: true }),
  };
}
