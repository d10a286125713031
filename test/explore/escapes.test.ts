import { AsyncResource } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { pbkdf2 } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { expect, test } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

const savedSetTimeout = setTimeout;
const savedSetImmediate = setImmediate;

test.for<[string, () => Promise<unknown>]>([
  ['a file system request', () => readFile(import.meta.filename)],
  ['a child process', () => promisify(execFile)('true')],
  ['a zlib stream', () => promisify(gzip)('text')],
  ['an asynchronous crypto job', () => promisify(pbkdf2)('a', 'b', 1, 8, 'sha256')],
  ['WebAssembly.compile', () => WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))],
  ['a real timer', () => new Promise((resolve) => savedSetTimeout(resolve, 1))],
])('%s is named', async ([what, start]) => {
  const failure = await failureOf((rig) => withRival(rig, start));
  expect(failure.kinds).toEqual(['escape']);
  expect(failure.report).toContain(what);
  expect(failure.report).toMatch(/started .*escapes\.test\.ts/);
});

test('one that only a late run makes, and nobody awaits, is seen', async () => {
  const values = Array.from({ length: 300 }, (_, value) => value);
  const failure = await failureOf(
    (rig) => {
      if (rig.choose('value', values) === 277) void readFile(import.meta.filename);
    },
    { strategy: 'exhaustive' },
  );
  expect(failure.kinds).toEqual(['escape']);
});

test('a promise that something outside the search settles is no deadlock', async () => {
  let wake = () => {};
  const outside = setInterval(() => wake(), 1);
  const failure = await failureOf((rig) =>
    withRival(rig, () => new Promise<void>((resolve) => (wake = resolve))),
  ).finally(() => clearInterval(outside));
  expect(failure.kinds).toEqual(['escape']);
});

test('async resources, saved immediates and logging are none', () =>
  passes((rig) =>
    withRival(rig, async () => {
      new AsyncResource('TASK').runInAsyncScope(() => {});
      await new Promise((resolve) => savedSetImmediate(resolve));
      process.stdout.write('');
    }),
  ));
