/** Runs the Python package's own tests, and the Python in its manual. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blocksOf, PAGES } from '../docs/pages.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { PYTEST, run } from './support.ts';

const SUITE = join(import.meta.dirname, 'suite');
const LIMIT = { timeout: 600_000 };

const FILES = readdirSync(SUITE).filter((name) => name.startsWith('test_'));

test.for(FILES)('%s', LIMIT, async (file, { skip }) => {
  needs(skip, 'python');
  const { hasPassed, output } = await run([...PYTEST, file], SUITE);
  expect(hasPassed, output).toBe(true);
});

/** After ```python, `fails` marks a file whose tests must fail, and `fragment` one that is not run. */
test("the manual's samples do what it says", LIMIT, async ({ skip }) => {
  needs(skip, 'python', 'nixlWheel');
  const samples = PAGES.filter((page) => /python|^README/.test(page)).flatMap((page) =>
    blocksOf(page)
      .filter(({ language, mark }) => language === 'python' && mark !== 'fragment')
      .map((block) => ({ ...block, file: `test_${page.replaceAll(/\W/g, '_')}_${block.line}.py` })),
  );
  const dir = scratchDir();
  writeFiles(dir, Object.fromEntries(samples.map(({ file, code }) => [file, code])));
  const { output } = await run([...PYTEST, '--stuntrig', '-rA'], dir);
  expect(samples.length).toBeGreaterThan(0);
  for (const { file, mark } of samples) {
    const outcomes = [...output.matchAll(new RegExp(`^([A-Z]+) ${file}`, 'gm'))].map((it) => it[1]);
    expect([...new Set(outcomes)], output).toEqual([mark === 'fails' ? 'FAILED' : 'PASSED']);
  }
});
