import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkMutants, explore, InjectedFault } from 'stuntrig';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { needs } from '../../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../../support/scratch.ts';

const file = new URL('./fixtures/borrow.ts', import.meta.url);
const folder = new URL('./fixtures/', import.meta.url);
const source = fs.readFileSync(file, 'utf8');
const base = {
  file,
  load: (copy: string) => import(copy),
  scenario: ({ borrow }, rig) => borrow(rig.resource('conn').api),
};
const noDestroy = {
  name: 'no destroy',
  find: 'await api.destroy(conn);',
  replace: '',
  kind: 'leak',
};

let printed: string[];
beforeEach(() => {
  printed = [];
  vi.spyOn(console, 'log').mockImplementation((text) => printed.push(text));
});
afterEach(() => {
  vi.restoreAllMocks();
  expect(fs.readdirSync(folder)).toEqual(['borrow.ts', 'twice.ts']);
  expect(fs.readFileSync(file, 'utf8')).toBe(source);
});

test('each mutant fails with its kind, and the table is printed', async () => {
  const results = await checkMutants({
    ...base,
    timeoutMs: 500,
    mutants: [
      noDestroy,
      { name: 'no await', find: /await twice/, replace: 'void twice', kind: 'release-in-use' },
      {
        name: 'hangs',
        find: 'try {',
        replace: 'try { await new Promise(() => {});',
        kind: 'deadlock',
      },
      {
        name: 'stray',
        kind: 'unhandled-rejection',
        edits: [
          { find: 'try {', replace: 'try { void Promise.reject(why);' },
          { find: 'const conn', replace: "const why = '$&'; const conn" },
        ],
      },
    ],
  });
  expect(results[0].report).toContain('fixtures/borrow.ts:4');
  expect(results[3].report).toContain('unhandled-rejection: $&');
  expect(printed.join()).toMatch(/4 of 4 mutants caught[^]*no destroy +leak +leak +caught/);
});

test('a survivor fails, and so does a mutant that fails in another way', async () => {
  const mutants = [
    { name: 'harmless', find: 'try {', replace: 'try { 1;', kind: 'leak' },
    { ...noDestroy, kind: 'double-release' },
  ];
  await expect(checkMutants({ ...base, mutants })).rejects.toMatchObject({
    kinds: ['mutant-survived'],
    message: expect.stringMatching(/0 of 2[^]*harmless.*SURVIVED\n.*no destroy.*WRONG KIND/),
  });
});

test('the original must pass every scenario', async () => {
  const scenario = (_module, rig) => rig.resource('conn').api.create();
  await expect(
    checkMutants({ ...base, mutants: [noDestroy, { ...noDestroy, scenario }] }),
  ).rejects.toThrow('fails on the original');
});

test.for([
  [{ find: 'absent' }, 'matches nowhere'],
  [{ find: 'await' }, 'matches 3 times, on lines 4, 6, 8'],
  [{ replace: noDestroy.find }, 'changes nothing'],
  [{ replace: '}}}', kind: 'assertion' }, 'Mutant "no destroy" does not load'],
  [{ find: './twice.ts', replace: './gone.ts', kind: 'assertion' }, 'does not load'],
] as const)('%j is an error, not a kill', async ([change, message]) => {
  const mutants = [{ ...noDestroy, ...change }];
  await expect(checkMutants({ ...base, mutants })).rejects.toThrow(message);
});

describe('a path that import() would misread', () => {
  const mutants = [{ name: 'two', find: '1', replace: '2', kind: 'assertion' }];

  test.for(['c# code', '100%'])("loads under Node's own import, from %s", (name) => {
    const dir = path.join(scratchDir(), name);
    const kit = pathToFileURL(path.join(PACKAGE_DIR, 'dist', 'index.js'));
    writeFiles(dir, {
      'one.mjs': 'export default 1;',
      'main.mjs': `import assert from 'node:assert'; import { checkMutants } from "${kit.href}";
        await checkMutants({ file: 'one.mjs', load: (path) => import(path),
          scenario: (one) => assert.equal(one.default, 1), mutants: ${JSON.stringify(mutants)} });`,
    });
    const output = execFileSync(process.execPath, ['main.mjs'], { cwd: dir, encoding: 'utf8' });
    expect(output).toContain('1 of 1 mutant caught');
  });

  test('comes as a URL once the loader has refused its drive letter', async () => {
    const refusal = Object.assign(new Error(), { code: 'ERR_UNSUPPORTED_ESM_URL_SCHEME' });
    const load = (it: string) => (it.startsWith('file:') ? import(it) : Promise.reject(refusal));
    expect(await checkMutants({ ...base, load, mutants: [noDestroy] })).toHaveLength(1);
  });
});

describe('a script', () => {
  function script(name: string, text: string) {
    const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'mutants '));
    onTestFinished(() => fs.rmSync(dir, { recursive: true }));
    fs.writeFileSync(path.join(dir, name), text, { mode: 0o755 });
    return { dir, file: path.join(dir, name) };
  }
  const mutant = { name: 'quiet', find: 'hello', replace: 'bye', kind: 'assertion' };

  test('stays executable, and one that does not parse is an error', async ({ skip }) => {
    needs(skip, 'posix');
    const { dir, file: greet } = script('greet', '#!/bin/sh\necho hello\n');
    fs.writeFileSync(path.join(dir, '.greet.mutant-99999999-0123abcd'), 'left by a killed test');
    const scenario = (copy: string) => expect(String(execFileSync(copy))).toBe('hello\n');
    const [result] = await checkMutants({ file: greet, scenario, mutants: [mutant] });
    expect(result.report).toContain("expected 'bye");
    await expect(
      checkMutants({ file: greet, scenario, mutants: [{ ...mutant, replace: '"' }] }),
    ).rejects.toThrow('does not load');
    expect(fs.readdirSync(dir)).toEqual(['greet']);
  });

  test("a dead process's copy is removed and a live one's is not, with no /proc", async () => {
    const { dir, file: greet } = script('greet.txt', 'hello');
    const [dead, live] = [99_999_999, process.pid].map(
      (pid) => `.greet.mutant-${pid}-0123abcd.txt`,
    );
    writeFiles(dir, { [dead!]: '', [live!]: '' });
    vi.spyOn(fs, 'existsSync').mockReturnValue(false);
    const scenario = (copy: string) => expect(fs.readFileSync(copy, 'utf8')).toBe('hello');
    await checkMutants({ file: greet, scenario, mutants: [mutant] });
    expect(fs.readdirSync(dir)).toEqual([live, 'greet.txt']);
  });

  test('saved with a byte-order mark and CRLF takes an edit written with LF', async () => {
    const { file: greet } = script('greet.cjs', '\uFEFFconsole.log(\r\n"hello");\r\n');
    const scenario = (copy: string) =>
      expect(String(execFileSync(process.execPath, [copy]))).toBe('hello\n');
    const mutants = [{ ...mutant, find: '(\n"hello', replace: '(\n"bye' }];
    expect(await checkMutants({ file: greet, scenario, mutants })).toHaveLength(1);
  });
});

describe('under a search', () => {
  const explored = {
    ...base,
    explore: { runs: 100 },
    scenario: ({ borrow }, rig) =>
      rig.concurrently(
        { a: () => borrow(rig.resource('conn').api) },
        { mayReject: [InjectedFault] },
      ),
  };
  const onlyOnSuccess = {
    name: 'no finally',
    find: '} finally {',
    replace: '} finally {} {',
    kind: 'leak',
  };

  test('a mutant that needs a fault is caught, whatever shard or token is set', async () => {
    await expect(checkMutants({ ...base, mutants: [onlyOnSuccess] })).rejects.toThrow(/SURVIVED/);
    vi.stubEnv('STUNTRIG_SHARD', '7/8').stubEnv('STUNTRIG_REPLAY', 'v1.other');
    onTestFinished(() => void vi.unstubAllEnvs());
    const [result] = await checkMutants({ ...explored, mutants: [onlyOnSuccess] });
    expect(result?.report).toMatch(/1 fault \(use:failed\)/);
  });

  test('it goes on past failures of another kind', async () => {
    const edits = [
      onlyOnSuccess,
      { find: 'await api.destroy(conn);', replace: 'await api.destroy(conn); throw new Error();' },
    ];
    const mutants = [{ name: 'both', kind: 'leak', edits }];
    expect(await checkMutants({ ...explored, mutants })).toMatchObject([{ kinds: ['leak'] }]);
  });

  test('a search inside a plain scenario keeps its kinds', async () => {
    const scenario = (subject) => explore((rig) => explored.scenario(subject, rig), { runs: 100 });
    expect(
      await checkMutants({ ...base, scenario, timeoutMs: 50_000, mutants: [onlyOnSuccess] }),
    ).toMatchObject([{ kinds: ['leak'] }]);
  });
});
