import { posix, win32 } from 'node:path';
import { expect, test } from 'vitest';
import { fileAt, isWithin } from '../../harness/support/paths.ts';
import { framesIn } from '../../harness/support/call-site.ts';
import { shortPath } from '../../harness/support/paths.ts';

test.for([
  String.raw`C:\my kit\core\seam.ts`,
  'C:/my kit/core/seam.ts',
  'c:/my kit/core/seam.ts',
  '/C:/my kit/core/seam.ts',
  'file:///c:/my%20kit/core/seam.ts',
])('on Windows, the frame %s is within the kit', (location) => {
  const file = fileAt(location, win32);
  expect(file).toBe(String.raw`C:\my kit\core\seam.ts`);
  expect(isWithin('c:\\My Kit\\', file, win32)).toBe(true);
  expect(isWithin('C:\\my\\', file, win32)).toBe(false);
});

test('on POSIX, backslashes and letter case are part of a name', () => {
  expect(fileAt(String.raw`/kit/a\b.ts`, posix)).toBe(String.raw`/kit/a\b.ts`);
  expect(fileAt('file:///my%20kit/a.ts', posix)).toBe('/my kit/a.ts');
  expect(['/kit/', '/Kit/'].map((it) => isWithin(it, '/kit/a.ts', posix))).toEqual([true, false]);
});

test.for([posix, win32])("Node's own frames stay as they are, with $sep", (style) => {
  expect(fileAt('node:internal/timers', style)).toBe('node:internal/timers');
});

test('a folder with parentheses is not taken for a function', () => {
  const file = '/Program Files (x86)/a.js';
  const frames = [...framesIn(`Error\n    at ${file}:1:2\n    at run (${file}:3:4)`)];
  expect(frames.map((it) => [it.name, it.file])).toEqual([
    [undefined, fileAt(file)],
    ['run', fileAt(file)],
  ]);
});

test.for([
  [String.raw`C:\app\test\a.ts`, 'test/a.ts', win32, String.raw`c:\app`],
  ['C:/app/test/a.ts', 'test/a.ts', win32, String.raw`C:\app`],
  [String.raw`C:\other\a.ts`, 'C:/other/a.ts', win32, String.raw`C:\app`],
  [String.raw`D:\app\a.ts`, 'D:/app/a.ts', win32, String.raw`C:\app`],
  [String.raw`/app/a\b.ts`, String.raw`a\b.ts`, posix, '/app'],
  ['/app/..cache/a.ts', '..cache/a.ts', posix, '/app'],
  ['/other/a.ts', '/other/a.ts', posix, '/app'],
] as const)('a report shows %s as %s', ([file, shown, style, cwd]) => {
  expect(shortPath(file, style, cwd)).toBe(shown);
});
