/** The built-in models, on the fakes alone. One that had stopped reaching a call would still agree. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planOf } from '../../../harness/core/declare/backend.ts';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { Random } from '../../../harness/support/random.ts';
import BUILT_IN from '../../../harness/backends/index.ts';
import { testText } from '../../../harness/verify/differential/test-text.ts';
import { generate } from '../../../harness/verify/differential/trial.ts';

/** What a model never calls. The summary of a round lists these too. */
const UNMODELLED = {
  // prettier-ignore
  webgpu: [
    'getPreferredCanvasFormat', 'importExternalTexture', 'copyExternalImageToTexture', 'setImmediates',
    'beginOcclusionQuery', 'endOcclusionQuery',
    'configure', 'unconfigure', 'getConfiguration', 'getCurrentTexture',
    'lost', 'uncapturederror', 'present',
  ],
};

test.for(Object.keys(BUILT_IN))('each operation of %s succeeds, and many fail', async (name) => {
  const model = await BUILT_IN[name].loadModel();
  const ops = [...new Set([...planOf(model.backend).ops.values()].map((op) => op.member))];
  const seen = { returned: new Set<string>(), threw: new Set<string>(), pending: new Set() };
  let scopedErrors = 0;
  for (let number = 1; number <= 60; number++) {
    const { lines } = await generate(
      { model, label: name, patienceMs: 20_000 },
      new Random(number),
      60,
    );
    for (const [step, end] of lines.flatMap((line) => [...(line.moment?.ended ?? [])])) {
      seen[end.status].add(step.name);
      if (step.name === 'popErrorScope' && JSON.stringify(end).includes('GPUValidationError'))
        scopedErrors++;
    }
  }
  expect(ops.filter((op) => !seen.returned.has(op))).toEqual(UNMODELLED[name] ?? []);
  // WebGPU seldom throws. It gives its errors to a scope.
  if (name === 'webgpu') expect(scopedErrors).toBeGreaterThan(60);
  else expect(ops.filter((op) => seen.threw.has(op)).length).toBeGreaterThan(0.75 * ops.length);
});

test("each known difference is on its backend's page", async () => {
  const models = await Promise.all(Object.values(BUILT_IN).map((it) => it.loadModel()));
  const known = models.flatMap((model) =>
    Object.keys(model.known ?? {}).map((description) => ({
      name: model.backend.name,
      description,
    })),
  );
  const pageOf = (name: string) =>
    readFileSync(join(PACKAGE_DIR, 'docs/backends', `${name}.md`), 'utf8');
  expect(known.filter(({ name, description }) => !pageOf(name).includes(description))).toEqual([]);
});

test.for(Object.keys(BUILT_IN))('a printed test of %s takes its fixture', async (name) => {
  const model = await BUILT_IN[name].loadModel();
  const text = testText(model, { name: 'findings', lines: [], findings: [] });
  expect(text).toContain(`async ({ rig, ${name} }) => {\n  const { api } = ${name};`);
});
