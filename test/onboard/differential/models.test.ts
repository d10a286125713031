/** The built-in models, on the fakes alone. One that had stopped reaching a call would still agree. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planOf } from '../../../harness/core/backend.ts';
import { PACKAGE_DIR } from '../../../harness/core/paths.ts';
import { Random } from '../../../harness/explore/random.ts';
import { BUILT_IN_MODELS } from '../../../harness/onboard/differential/models/index.ts';
import { generate } from '../../../harness/onboard/differential/trial.ts';

test.for(Object.keys(BUILT_IN_MODELS))(
  'each operation of %s succeeds, and many fail',
  async (name) => {
    const model = BUILT_IN_MODELS[name]!;
    const ops = [...planOf(model.backend).ops.keys()];
    const seen = { returned: new Set<string>(), threw: new Set<string>(), pending: new Set() };
    for (let number = 1; number <= 60; number++) {
      const { lines } = await generate(
        { model, label: name, patienceMs: 20_000 },
        new Random(number),
        60,
      );
      for (const [step, { status }] of lines.flatMap((line) => [...(line.moment?.ended ?? [])])) {
        seen[status].add(step.name);
      }
    }
    expect(ops.filter((op) => !seen.returned.has(op))).toEqual([]);
    expect(ops.filter((op) => seen.threw.has(op)).length).toBeGreaterThan(0.75 * ops.length);
  },
);

test("each known difference is on its backend's page", () => {
  const known = Object.entries(BUILT_IN_MODELS).flatMap(([name, model]) =>
    Object.keys(model.known ?? {}).map((description) => ({ name, description })),
  );
  const pageOf = (name: string) => readFileSync(join(PACKAGE_DIR, 'docs', `${name}.md`), 'utf8');
  expect(known.filter(({ name, description }) => !pageOf(name).includes(description))).toEqual([]);
});
