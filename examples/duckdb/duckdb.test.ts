import { check, confirm } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { heavy } from '../../test/support/packages.ts';
import { needs } from '../../test/support/prerequisites.ts';
import { runAndClose } from './scenarios.mjs';

test.beforeEach(({ skip }) => needs(skip, heavy('@duckdb/node-api')));

test('a connection is closed under its running statement', async ({ rig }) => {
  rig.fakeOnly('a search');
  const { failure } = await check(runAndClose(false));
  console.log(failure?.report);
  expect(failure?.kinds).toEqual(['release-in-use']);
  expect(failure?.report).toContain('freed while execute_prepared was using it');

  // The kit refuses the close, so the real addon does not crash.
  const { answer, kinds } = await confirm(runAndClose(false), failure!.token);
  expect({ answer, kinds }).toEqual({ answer: 'confirmed', kinds: ['release-in-use'] });
});

test('a shutdown that waits is safe', ({ explore }) => explore(runAndClose(true), { runs: 50 }));

test('and on either side', ({ rig }) => runAndClose(true)(rig));
