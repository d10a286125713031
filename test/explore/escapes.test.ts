import { AsyncResource } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { pbkdf2 } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { expect, test } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

const savedSetTimeout = setTimeout;
const savedSetImmediate = setImmediate;

/** Matches the evidence for the line of this file that ends in that comment. */
function lineOf(marker: string): RegExp {
  const lines = readFileSync(import.meta.filename, 'utf8').split('\n');
  const line = lines.findIndex((it) => it.endsWith(`// ${marker}`)) + 1;
  return new RegExp(`(?:started|awaited) .*escapes\\.test\\.ts:${line}\\b`);
}

test.for<[string, () => Promise<unknown>]>([
  ['a file system request', () => readFile(import.meta.filename)],
  ['a child process', () => promisify(execFile)(process.execPath, ['--version'])],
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
    rig.concurrently({
      woken: () => new Promise<void>((resolve) => (wake = resolve)), // woken
      rival: () => rig.step(),
    }),
  ).finally(() => clearInterval(outside));
  expect(failure.kinds).toEqual(['escape']);
  expect(failure.report).toMatch(lineOf('woken'));
});

test('an import() gives its line', async () => {
  const failure = await failureOf(async (rig) => {
    await withRival(rig, () => rig.step());
    await import('./shims/fixtures/late.mjs'); // import
  });
  expect(failure.kinds).toEqual(['escape']);
  expect(failure.report).toMatch(lineOf('import'));
});

test('so does one that is too slow to wait for, which is no deadlock', async () => {
  const failure = await failureOf(() => import('./shims/fixtures/slow.mjs')); // slow
  expect(failure.kinds).toEqual(['escape']);
  expect(failure.report).toMatch(lineOf('slow'));
});

test('so does a loop on a saved setImmediate', async ({ onTestFinished }) => {
  let isOver = false;
  onTestFinished(() => void (isOver = true));
  const failure = await failureOf(() => {
    const again = () => isOver || savedSetImmediate(again); // loop
    again();
  });
  expect(failure.report).toMatch(lineOf('loop'));
});

test('so does a fetch, even one that nobody awaits', async ({ onTestFinished }) => {
  const server = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const failure = await failureOf(() => void fetch(url).catch(() => {})); // fetch
  expect(failure.report).toMatch(/network I\/O, with fetch/);
  expect(failure.report).toMatch(lineOf('fetch'));
});

test('async resources, saved immediates and logging are none', () =>
  passes((rig) =>
    withRival(rig, async () => {
      new AsyncResource('TASK').runInAsyncScope(() => {});
      await new Promise((resolve) => savedSetImmediate(resolve));
      process.stdout.write('');
    }),
  ));
