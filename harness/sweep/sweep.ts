/** Runs a program once to learn its points, then once more for each, reissuing the pid there. */
import { RigFailure } from '../core/errors.ts';
import { checkChoice, checkFields } from '../core/usage.ts';
import {
  type Job,
  prepare,
  SANDBOX_FIELDS,
  type SandboxOptions,
  SWEEP_FIELDS,
  type SweepOptions,
} from './job.ts';
import { reportOf } from './report.ts';
import { pointOf, runOf, type SandboxRun, type SweepPoint, type SweepResult } from './result.ts';
import { type Outcome, supervise } from './supervisor.ts';

async function tryPoints(job: Job, wanted: Outcome['points']): Promise<SweepPoint[]> {
  const points: SweepPoint[] = [];
  const queue = [...wanted.entries()];
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    while (queue.length > 0 && errors.length === 0) {
      const [index, { id, call }] = queue.shift()!;
      points[index] = pointOf(id, call, await supervise({ ...job, point: id }, job));
    }
  };
  const workers = Array.from({ length: Math.min(job.jobs, queue.length) }, work);
  await Promise.all(workers.map((worker) => worker.catch((error) => errors.push(error))));
  if (errors.length > 0) throw errors[0];
  return points;
}

/** Resolves even if no point was reached. The report then says why. */
export async function performSweep(options: SweepOptions): Promise<SweepResult> {
  const job = await prepare(options);
  const first = await supervise(job, job);
  let points: SweepPoint[] = [];
  if (job.point !== undefined) {
    const call = first.points.find(({ id }) => id === job.point)?.call ?? job.point;
    points = [pointOf(job.point, call, first)];
  } else if (first.limit === null) {
    points = await tryPoints(job, first.points);
  }
  const omitted = job.point === undefined ? first.omitted : 0;
  const findings = { points, omitted, run: runOf(first) };
  return { ...findings, report: reportOf(job, findings) };
}

/**
 * Reissues a decoy's pid at each point of an unmodified program, and tells who was hit. Throws a
 * `RigFailure` if no point was reached: `livelock` for a runaway, and otherwise `unfired`.
 */
export async function sweep(options: SweepOptions): Promise<SweepResult> {
  checkFields('The argument of sweep', options, SWEEP_FIELDS);
  const result = await performSweep(options);
  if (result.points.some(({ reached }) => reached)) return result;
  const kind = result.run.limit === null ? 'unfired' : 'livelock';
  throw new RigFailure([kind], `${kind}: ${result.report}`);
}

/** As `sweep`, but a hit throws a `wrong-process` failure, unless it is of the accepted class. */
export async function assertNoHit(
  options: SweepOptions & { readonly accept?: 'last-instant' },
): Promise<SweepResult> {
  checkFields('The argument of assertNoHit', options, [...SWEEP_FIELDS, 'accept']);
  const { accept, ...rest } = options;
  checkChoice('accept', accept, ['last-instant']);
  const result = await sweep(rest);
  if (result.points.every(({ hit }) => hit === null || hit === accept)) return result;
  const headline = 'wrong-process: a signal reached the process that took over the pid';
  throw new RigFailure(['wrong-process'], `${headline}\n\n${result.report}`);
}

/** Runs the program once among the decoys, with no reuse, to see whom it signals. */
export async function runSandboxed(options: SandboxOptions): Promise<SandboxRun> {
  checkFields('The argument of runSandboxed', options, SANDBOX_FIELDS);
  const job = await prepare(options);
  return runOf(await supervise(job, job));
}
