import { describe, expect, test } from 'vitest';
import { scratchDir, writeFiles } from '../../support/scratch.ts';
import { lostSince, released, surface } from './surface.ts';

const exportsIn = (lines: string[]) => lines.filter((line) => line.startsWith('export '));

test('all that was released is still there, unchanged', () => {
  const advice = 'If a change breaks no user, delete its old line from released.txt by hand.';
  expect(lostSince(released()), advice).toEqual([]);
});

test('each export was added on purpose', () => {
  expect(exportsIn(surface()), 'Run `npm run api` to release it.').toEqual(exportsIn(released()));
});

describe('the snapshot', () => {
  const SOURCE = `
    declare const TEXTS: { readonly gone: 'it has gone'; readonly busy: 'it is busy' };
    declare const CODES: readonly [readonly [-1, 'full'], readonly [-2, 'late']];
    type Box<T> = { readonly value: T };
    interface Options { mode: 'a' | 'b'; size?: number; next?: Options }
    export declare class Failed extends Error { #x; code: keyof typeof TEXTS | (typeof CODES)[number][1] }
    export declare function open(options: Options, label?: string): Promise<Box<string>>;`;

  function packageWith(source: string) {
    const dir = scratchDir();
    writeFiles(dir, {
      'package.json': '{ "name": "kit", "exports": { "./part": { "types": "index.d.ts" } } }',
      'index.d.ts': `export * from './open.ts';`,
      'open.d.ts': source,
      'dist/vitest/matchers.d.ts': '',
    });
    return dir;
  }

  function lostBy(from: string, to: string) {
    expect(SOURCE).toContain(from);
    return lostSince(surface(packageWith(SOURCE)), packageWith(SOURCE.replaceAll(from, to)));
  }

  test.for([
    ['Options', 'Settings'],
    ['TEXTS', 'MESSAGES'],
    ['it has gone', 'it is no more'],
    ['-1', '-7'],
    ['label', 'title'],
    ['keyof typeof TEXTS', "'busy' | 'gone'"],
    ['Box<string>', '{ readonly value: string }'],
    ['interface Options', 'export interface Options'],
    ["'b'", "'b' | 'c'"],
    ['size?: number', 'size?: number; more?: 1'],
    ['label?: string', 'label?: string, more?: 1'],
  ] as const)('lets %s become %s', ([from, to]) => expect(lostBy(from, to)).toEqual([]));

  test.for([
    ['export declare function', 'declare function', 'export open from kit/part'],
    [" | 'b'", '', 'open(0).mode is "b"'],
    ['size?', 'size', 'open(0).size? is number'],
    ['size?: number', 'size?: number; more: 1', 'open(0) needs {mode}'],
    ['label?', 'label', 'open needs 1 arguments'],
    ['readonly gone', 'readonly lost', 'Failed.code is "gone"'],
    ["'late'", "'slow'", 'Failed.code is "late"'],
    ['code:', 'readonly code:', 'Failed.code is writable'],
    [' extends Error', '', 'Failed is Error'],
    ['value: T', 'value: T[]', 'open()<Promise 0>.value is string'],
  ] as const)('notices that %s became %s', ([from, to, lost]) =>
    expect(lostBy(from, to)).toContain(lost),
  );
});
