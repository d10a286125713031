import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Failure } from 'stuntrig';
import { expect, test } from 'vitest';
import { repeats } from '../support/tiers.ts';

const REPLAYS = repeats(2, 100);

async function failuresOf(...given: string[]): Promise<Failure[]> {
  const args = ['--import', 'tsx', `${import.meta.dirname}/fixtures/examples.ts`, ...given];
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
    const tokens = found.map(({ report }) => /STUNTRIG_REPLAY='?([\w.-]+)/.exec(report)![1]!);
    const expected = found.flatMap((failure) => Array(REPLAYS).fill(essence(failure)));
    expect((await failuresOf(String(REPLAYS), ...tokens)).map(essence)).toEqual(expected);
  },
);
