/** Ends what earlier jobs left running on a shared machine, and nothing else. */
import type { DeviceHolder, ProcessTable } from '../../backends/processes/api.ts';
import { lockHolders as machineLockHolders } from '../../hardware/pool/locks.ts';
import { checkChoice, checkFields, checkFunction, checkInteger } from '../../support/schema.ts';
import { commandOf, lineageOf } from './lookup.ts';
import { type HoldersReport, type ReclaimOutcome, type ReclaimReport, tally } from './report.ts';
import { ruleFor } from './rule.ts';
import { ReclaimTarget } from './target.ts';

export type { ReclaimReport } from './report.ts';

/** A test worker that holds a device's lock, and the main process of its run. */
interface LockingJob {
  readonly device: number;
  readonly pid: number;
  readonly runPid?: number;
}

type HoldersReading =
  | readonly DeviceHolder[]
  | { readonly holders: readonly DeviceHolder[]; readonly problems: readonly string[] };

export interface ReclaimOptions {
  /** The folders that jobs own. */
  readonly roots: readonly string[];
  /** Literal text that an engine's command line contains. */
  readonly markers: readonly string[];
  /** From TERM to KILL. Default: 5,000. */
  readonly graceMs?: number;
  /** How long a process has to go after KILL, before it counts as surviving. Default: 10,000. */
  readonly killWaitMs?: number;
  readonly dryRun?: boolean;
  readonly reportHolders?: boolean;
  /** Default: the machine's own processes, whatever the mode. In a test, a stand-in's `api`. */
  readonly processes?: ProcessTable;
  /** The jobs to spare. Default: the machine's, or with `processes` none. */
  readonly lockHolders?: () => readonly LockingJob[];
  /** For `reportHolders`. Default: the machine's, or with `processes` none. */
  readonly deviceHolders?: () => HoldersReading;
}

export const DEFAULT_GRACE_MS = 5000;
export const DEFAULT_KILL_WAIT_MS = 10_000;
const FIRST_POLL_MS = 2;
const LONGEST_POLL_MS = 250;

// prettier-ignore
const FIELDS = [
  'roots', 'markers', 'graceMs', 'killWaitMs', 'dryRun', 'reportHolders', 'processes',
  'lockHolders', 'deviceHolders',
];

function checkOptions(options: ReclaimOptions): void {
  checkFields('The argument of reclaim', options, FIELDS);
  for (const name of ['graceMs', 'killWaitMs'] as const)
    checkInteger(`reclaim: ${name}`, options[name], 0);
  for (const name of ['dryRun', 'reportHolders'] as const) {
    checkChoice(`reclaim: ${name}`, options[name], [true, false]);
  }
  for (const name of ['lockHolders', 'deviceHolders'] as const) {
    if (options[name] !== undefined) checkFunction(`reclaim: ${name}`, options[name]);
  }
  // A test whose stand-in came out undefined must not be given the machine in its place.
  if ('processes' in options)
    checkFunction('reclaim: processes.pidfdOpen', options.processes?.pidfdOpen);
}

function pending(targets: readonly ReclaimTarget[]): ReclaimTarget[] {
  return targets.filter((target) => target.result === undefined);
}

/** A job is its run, all that descends from that, and the shells that it was started from. */
function spareLiveJobs(
  table: ProcessTable,
  targets: readonly ReclaimTarget[],
  jobs: readonly LockingJob[],
): void {
  for (const { device, pid, runPid = pid } of jobs) {
    const above = lineageOf(table, pid);
    for (const target of pending(targets)) {
      const isMember = lineageOf(table, target.pid).some((it) => it === pid || it === runPid);
      if (isMember || above.includes(target.pid))
        target.conclude('spared', `its job holds device ${device}`);
    }
  }
}

async function awaitExits(
  targets: readonly ReclaimTarget[],
  limitMs: number,
  outcome: ReclaimOutcome,
): Promise<void> {
  const endMs = performance.now() + limitMs;
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
    for (const target of pending(targets)) if (target.hasExited()) target.conclude(outcome);
    const leftMs = Math.ceil(endMs - performance.now());
    if (pending(targets).length === 0 || leftMs <= 0) return;
    await new Promise((resolve) => setTimeout(resolve, Math.min(pollMs, leftMs)));
  }
}

async function end(
  targets: readonly ReclaimTarget[],
  options: ReclaimOptions,
  spare: () => void,
): Promise<void> {
  for (const target of pending(targets)) target.terminate();
  await awaitExits(targets, options.graceMs ?? DEFAULT_GRACE_MS, 'terminated');
  spare();
  for (const target of pending(targets)) target.kill();
  await awaitExits(targets, options.killWaitMs ?? DEFAULT_KILL_WAIT_MS, 'killed');
}

async function readHolders(table: ProcessTable, options: ReclaimOptions): Promise<HoldersReport> {
  const reading: HoldersReading =
    options.deviceHolders?.() ?? (options.processes ? [] : await machineHolders());
  const { holders, problems } = 'holders' in reading ? reading : { holders: reading, problems: [] };
  return { holders: holders.map((it) => ({ ...it, argv: commandOf(table, it.pid) })), problems };
}

/** Loaded on demand, so that the command starts quickly. */
async function machineHolders(): Promise<HoldersReading> {
  return (await import('../../hardware/memory/machine.ts')).deviceHolders();
}

/** Sends TERM, and after the grace period KILL, to each process that names a root and a marker. */
export async function reclaim(options: ReclaimOptions): Promise<ReclaimReport> {
  checkOptions(options);
  const rule = ruleFor(options.roots, options.markers);
  const table =
    options.processes ?? (await import('../../backends/processes/real/host.ts')).openHost();
  const jobs = options.lockHolders ?? (options.processes ? () => [] : machineLockHolders);
  const targets: ReclaimTarget[] = [];
  const spare = (): void => {
    if (pending(targets).length > 0) spareLiveJobs(table, targets, jobs());
  };
  try {
    // These name the roots and the markers because they passed them on to us.
    const ourselves = lineageOf(table, table.getpid());
    for (const pid of table.list()) {
      const argv = ourselves.includes(pid) ? [] : commandOf(table, pid);
      if (!rule(argv)) continue;
      targets.push(new ReclaimTarget(table, pid, argv));
      targets.at(-1)!.pin(rule);
    }
    spare();
    if (!options.dryRun) await end(targets, options, spare);
    for (const target of pending(targets))
      target.conclude(options.dryRun ? 'selected' : 'survived');
  } finally {
    for (const target of targets) target.close();
  }
  const report = tally(targets.map((target) => target.result!));
  return options.reportHolders ? { ...report, memory: await readHolders(table, options) } : report;
}
