/** Measures a subject beside its baseline, so that the machine's speed and load cancel out. */
const ROUNDS = 9;

/** Does some work, and returns how many units of it. */
export type Work = () => number | Promise<number>;

export interface Comparison {
  /** The medians over the rounds, in microseconds for each unit of work. */
  readonly subjectUs: number;
  readonly baselineUs: number;
  /** The median over the rounds of the subject's cost divided by the baseline's. */
  readonly costRatio: number;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]!;
}

async function costUs(work: Work): Promise<number> {
  const startMs = performance.now();
  const units = await work();
  return (1000 * (performance.now() - startMs)) / units;
}

/** After a round to warm up, the two take turns at going first. */
export async function compare(subject: Work, baseline: Work, rounds = ROUNDS): Promise<Comparison> {
  const subjects: number[] = [];
  const baselines: number[] = [];
  await subject();
  await baseline();
  for (let round = 0; round < rounds; round++) {
    if (round % 2 === 0) subjects.push(await costUs(subject));
    baselines.push(await costUs(baseline));
    if (round % 2 === 1) subjects.push(await costUs(subject));
  }
  return {
    subjectUs: median(subjects),
    baselineUs: median(baselines),
    costRatio: median(subjects.map((cost, round) => cost / baselines[round]!)),
  };
}

export function printRow(measure: string, ratio: number, reach: string, detail: string): void {
  console.log(`${measure}: ${ratio.toFixed(2)}× (reach: ${reach}; ${detail})`);
}
