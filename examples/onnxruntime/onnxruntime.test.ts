import { check } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { heavy } from '../../test/support/packages.ts';
import { needs } from '../../test/support/prerequisites.ts';
import { inferAndUnload } from './scenarios.mjs';

test.beforeEach(({ skip }) => needs(skip, heavy('onnxruntime-node')));

test('a release overtakes a run that was asked for first', async ({ rig }) => {
  rig.fakeOnly('a search');
  const { failure } = await check(inferAndUnload(false), { runs: 50 });
  console.log(failure?.report);
  expect(failure?.kinds).toEqual(['use-after-release']);
});

test('an unload that waits is safe', ({ explore }) => explore(inferAndUnload(true), { runs: 50 }));

test('and gives the answer on either side', async ({ rig }) => {
  expect(await inferAndUnload(true)(rig)).toBe(7);
});
