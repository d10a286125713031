import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Failure } from 'stuntrig';
import { expect, test } from 'vitest';

async function failuresOf(...tokens: string[]): Promise<Failure[]> {
  const args = ['--import', 'tsx', `${import.meta.dirname}/fixtures/examples.ts`, ...tokens];
  return JSON.parse(
    (await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 24 })).stdout,
  );
}

/** The findings and the schedule's rows. A mutant's copy has another name in each process. */
const essence = ({ kinds, steps, token, report }: Failure) => ({
  kinds,
  steps,
  token,
  text: report.replaceAll(
    /^(?:Shortest s|S)chedule.*|^(?:Found|Replayed).*|mutant-[\w-]+| {2,}/gm,
    '',
  ),
});

test(
  "each example's failure is short, and its token repeats it in a new process",
  { timeout: 300_000 },
  async () => {
    const found = await failuresOf();
    const kinds = ['leak', 'deadlock', 'deadlock', 'release-in-use', 'leak'];
    expect(found).toMatchObject(kinds.map((kind) => ({ kinds: expect.arrayContaining([kind]) })));
    for (const { steps } of found) expect(steps).toBeLessThanOrEqual(20);
    const tokens = found.map(({ report }) => /STUNTRIG_REPLAY=(\S+)/.exec(report)![1]!);
    const expected = found.flatMap((failure) => Array(100).fill(essence(failure)));
    expect((await failuresOf(...tokens)).map(essence)).toEqual(expected);
  },
);
