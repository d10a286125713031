import { homedir } from 'node:os';
import { beforeEach, expect, test } from 'vitest';
import { ruleFor } from '../../harness/tools/reclaim/rule.ts';
import { needs } from '../support/prerequisites.ts';

beforeEach(({ skip }) => needs(skip, 'posix'));

const names = (root: string, argument: string) => ruleFor([root], ['engine'])(['engine', argument]);

test.for([
  '/srv/e2e',
  '/srv/e2e/',
  '/srv/e2e/models/m.gguf',
  '--model=/srv/e2e/m',
  '//srv/./e2e//m',
  '/srv/other/../e2e/m',
  'file:///srv/e2e/m',
  '/data/a,/srv/e2e/b',
  'cd / && exec "/srv/e2e/run"',
])('%s names the root /srv/e2e', (argument) => {
  expect(names('/srv/e2e', argument)).toBe(true);
});

test.for([
  '/srv/e2e-shared-models/m',
  '/srv/e2e.bak/m',
  '/srv/e2e old/m',
  '/srv/e2e/../personal/m',
  '/mnt/srv/e2e/m',
  './srv/e2e/m',
  'http://srv/e2e/m',
  'host:/srv/e2e/m',
  '/srv/E2E/m',
])('%s does not', (argument) => {
  expect(names('/srv/e2e', argument)).toBe(false);
});

test('a bare name matches whole folders anywhere in a path', () => {
  const paths = ['/w/e2e-shared/m', 'e2e-shared/m', '/w/e2e-shared-models/m', '/w/my-e2e-shared/m'];
  expect(paths.map((path) => names('e2e-shared', path))).toEqual([true, true, false, false]);
});

test('a root reads the same however it was typed', () => {
  for (const root of ['/srv/e2e/', ' /srv/e2e\r', '/srv//e2e/.', '\uFEFF/srv/e2e']) {
    expect(names(root, '/srv/e2e/m')).toBe(true);
  }
  expect(names('~/my jobs', `${homedir()}/my jobs/m`)).toBe(true);
  expect(names('./work', `${process.cwd()}/work/m`)).toBe(true);
  expect(names('./work', '/elsewhere/work/m')).toBe(false);
});

test('it takes a root and a marker, any of each, in any order, literally', () => {
  const rule = ruleFor(['/a', '/b'], ['x.y', '[z']);
  const selected = [['/a/p', 'x.y'], ['[z', '/b'], ['/b/x.y'], ['two\nlines', 'x.y', '/a']];
  const passed = [['/a/p'], ['x.y'], ['/a', 'x-y'], ['/a', 'x', 'y'], []];
  expect(selected.filter((argv) => !rule(argv))).toEqual([]);
  expect(passed.filter(rule)).toEqual([]);
});

test("another job's reclaim is no engine", () => {
  const rule = ruleFor(['/a'], ['engine']);
  expect(rule(['node', 'stuntrig', 'reclaim', '--root', '/a', '--marker', 'engine'])).toBe(false);
  expect(rule(['npm exec stuntrig reclaim --marker=engine --root /a/'])).toBe(false);
  expect(rule(['/a/engine', 'reclaim'])).toBe(true);
});

test('a root or a marker that would match everything is refused', () => {
  for (const root of ['/', '//', '/srv/..'])
    expect(() => ruleFor([root], ['m'])).toThrow('whole file system');
  expect(() => ruleFor([''], ['m'])).toThrow('Is a variable unset?');
  expect(() => ruleFor(['/a'], ['m', ' '])).toThrow('Is a variable unset?');
});
