/** Runs a program once to learn its points, then once more for each, reissuing the pid there. */
import { nearMisses } from '../../backends/processes/near-misses.ts';
import { RigFailure } from '../../core/errors.ts';
import { checkChoice, checkFields } from '../../support/schema.ts';
import {
  type SweepJob,
  prepare,
  SANDBOX_FIELDS,
  type SandboxOptions,
  SWEEP_FIELDS,
  type SweepOptions,
} from './job.ts';
import { reportOf } from './report.ts';
import { pointOf, runOf, type SandboxRun, type SweepPoint, type SweepResult } from './result.ts';
import { type SupervisorResult, supervise } from './supervisor.ts';

interface Trial {
  readonly point: SweepPoint;
  readonly outcome: SupervisorResult;
}

/** Who the bystander is can matter only where the program looks at it, and then leaves it alone. */
async function withNearMisses(job: SweepJob, plain: Trial): Promise<Trial> {
  const { decoys, recycle, bystander } = job.scenario;
  const { id, call, hit } = plain.point;
  if (!job.strict || bystander?.argv || hit === 'stale' || !plain.outcome.readBystander)
    return plain;
  for (const argv of nearMisses(decoys.find(({ name }) => name === recycle)!.argv)) {
    const scenario = { ...job.scenario, bystander: { ...bystander, argv } };
    const outcome = await supervise({ ...job, scenario, point: id }, job);
    const point = pointOf(id, call, outcome);
    if (point.hit === 'stale') return { point: { ...point, nearMiss: argv }, outcome };
  }
  return plain;
}

async function tryPoints(job: SweepJob, wanted: SupervisorResult['points']): Promise<SweepPoint[]> {
  const points: SweepPoint[] = [];
  const queue = [...wanted.entries()];
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    while (queue.length > 0 && errors.length === 0) {
      const [index, { id, call }] = queue.shift()!;
      const outcome = await supervise({ ...job, point: id }, job);
      const trial = await withNearMisses(job, { point: pointOf(id, call, outcome), outcome });
      points[index] = trial.point;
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
  let first = await supervise(job, job);
  let points: SweepPoint[] = [];
  if (job.point !== undefined) {
    const call = first.points.find(({ id }) => id === job.point)?.call ?? job.point;
    const trial = await withNearMisses(job, {
      point: pointOf(job.point, call, first),
      outcome: first,
    });
    points = [trial.point];
    first = trial.outcome;
  } else if (first.limit === null) {
    points = await tryPoints(job, first.points);
  }
  const omitted = job.point === undefined ? first.omitted : 0;
  const findings = { points, omitted, run: runOf(first) };
  return { ...findings, report: reportOf(job, findings) };
}

export async function sweep(options: SweepOptions): Promise<SweepResult> {
  checkFields('The argument of sweep', options, SWEEP_FIELDS);
  const result = await performSweep(options);
  if (result.points.some(({ reached }) => reached)) return result;
  const kind = result.run.limit === null ? 'unfired' : 'livelock';
  throw new RigFailure([kind], `${kind}: ${result.report}`);
}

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

export async function runSandboxed(options: SandboxOptions): Promise<SandboxRun> {
  checkFields('The argument of runSandboxed', options, SANDBOX_FIELDS);
  const job = await prepare(options);
  return runOf(await supervise(job, job));
}
