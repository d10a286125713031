import { check } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { heavy } from '../../test/support/packages.ts';
import { needs } from '../../test/support/prerequisites.ts';
import { serveAndStop } from './scenarios.mjs';

test.beforeEach(({ skip }) => {
  if (`${process.platform}-${process.arch}` !== 'linux-x64') skip('This example needs Linux x64.');
  needs(skip, heavy('node-llama-cpp'));
});

test('a model cannot be disposed after a cancelled createContext', async ({ rig }) => {
  rig.fakeOnly('a search');
  const { failure } = await check(serveAndStop(true), { runs: 30 });
  console.log(failure?.report);
  expect(failure?.kinds).toEqual(['deadlock']);
});

test('a request that lets createContext finish shuts down', ({ explore }) =>
  explore(serveAndStop(false), { runs: 10 }));
