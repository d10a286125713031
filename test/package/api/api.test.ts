import { expect, test } from 'vitest';
import { scratchDir, writeFiles } from '../../support/scratch.ts';
import { released, surface } from './surface.ts';

const missingFrom = (lines: string[], wanted: string[]) =>
  wanted.filter((line) => !lines.includes(line));

test('all that was released is still there, unchanged', () => {
  const advice = 'If a change breaks no user, delete its old line from released.txt by hand.';
  expect(missingFrom(surface(), released()), advice).toEqual([]);
});

test('each export was added on purpose', () => {
  const exports = surface().filter((line) => line.startsWith('export '));
  expect(missingFrom(released(), exports), 'Run `npm run api` to release it.').toEqual([]);
});

test('the snapshot lets a type grow, and notices any other change, however deep', () => {
  const surfaceOf = (options: string, mode: string) => {
    const dir = scratchDir();
    writeFiles(dir, {
      'package.json': '{ "name": "kit", "exports": { ".": { "types": "index.d.ts" } } }',
      'index.d.ts': `export * from './open.ts';`,
      'open.d.ts': `import type { Mode } from './mode.ts'; interface Options { ${options} }
        export declare function open(options: Options): void;`,
      'mode.d.ts': `export type Mode = ${mode};`,
      'dist/vitest/matchers.d.ts': '',
    });
    return surface(dir);
  };
  const before = surfaceOf('mode: Mode; size?: number', `'a' | 'b'`);
  const lost = (options: string, mode: string) => missingFrom(surfaceOf(options, mode), before);
  expect(lost('/** New. */ size?: number; x?: 1; mode: Mode', `'a' | 'b' | 'c'`)).toEqual([]);
  expect(lost('mode: Mode; size: number', `'a' | 'b'`)).toEqual(['Options: size?: number']);
  expect(lost('mode: Mode; size?: number', `'a' | 'c'`)).toEqual([`Mode: 'b'`]);
});
