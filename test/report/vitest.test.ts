/** What a user sees of a failure under Vitest, with each printed command given to a real shell. */
import { exec } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { readTrace } from '../../harness/viewer/read.ts';
import { IS_POSIX, needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { ACTS_ON_A_TERMINAL, FIXTURES } from './support.ts';

vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

const project = scratchDir(afterAll);
const traces = join(project, '.stuntrig', 'traces');
const config = {
  resolve: {
    alias: {
      'stuntrig/vitest': join(PACKAGE_DIR, 'harness/vitest/index.ts'),
      stuntrig: join(PACKAGE_DIR, 'harness/index.ts'),
    },
  },
  test: { reporters: ['json'], outputFile: 'results.json', cache: false, testTimeout: 120_000 },
};

interface Result {
  title: string;
  status: string;
  failureMessages: string[];
}

async function run(command: string): Promise<Result[]> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(STUNTRIG_|VITEST)/.test(name),
  );
  const env = Object.fromEntries(inherited);
  writeFiles(project, { 'results.json': '' });
  const output = await new Promise((resolve) => {
    exec(command, { cwd: project, env }, (_, stdout, stderr) => resolve(stdout + stderr));
  });
  const results = readFileSync(join(project, 'results.json'), 'utf8');
  expect(results, String(output)).not.toBe('');
  return JSON.parse(results).testResults.flatMap((file) => file.assertionResults);
}

const ran = (results: Result[]) => results.filter(({ status }) => /passed|failed/.test(status));
const namedIn = (message: string) => /^Trace: npx stuntrig view (\S+)$/m.exec(message)?.[1];
let first: Result[];
let written: string[];

beforeEach(({ skip }) => needs(skip, 'posix'));

beforeAll(async () => {
  if (!IS_POSIX) return;
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(project, 'node_modules'));
  writeFiles(project, {
    'package.json': '{ "type": "module" }',
    'vitest.config.js': `export default ${JSON.stringify(config)};`,
    "my pool's.test.ts": readFileSync(join(FIXTURES, 'failures.ts'), 'utf8'),
  });
  first = await run('npx vitest run');
  written = readdirSync(traces);
});

test('each failure names a file of its own, and nothing else is written', () => {
  const failed = first.filter(({ status }) => status === 'failed');
  const named = failed.map(({ failureMessages }) => failureMessages.map(namedIn));
  const file = expect.stringMatching(/^\.stuntrig\/traces\/my-pool-s[a-z\d-]+\.trace\.json$/);
  expect(named).toEqual([[file], [file], [file], [file], [file, file], [undefined]]);
  const names = named.flat().flatMap((it) => it?.split('/').at(-1) ?? []);
  expect(written.toSorted()).toEqual(['.gitignore', ...names].toSorted());
  expect(readFileSync(join(traces, '.gitignore'), 'utf8')).toBe('*\n');
});

test("the report's replay command runs that one test, which fails in the same way", async () => {
  const [message] = first[0]!.failureMessages as [string];
  expect(message).not.toMatch(ACTS_ON_A_TERMINAL);
  const command = /Replay: (.*)/.exec(message)![1]!;
  expect((await readTrace(join(project, namedIn(message)!))).replay).toBe(command);

  const results = ran(await run(command));
  expect(results.map(({ title }) => title)).toEqual([first[0]!.title]);
  const [again] = results[0]!.failureMessages as [string];
  expect(again.split('\n')[0]).toBe(message.split('\n')[0]);
  expect(again).toContain(`Replayed. Replay: ${command}`);
  expect(namedIn(again)).toBe(namedIn(message));
});

test("a plain test's trace has the command that runs it, and a bad folder hides nothing", async () => {
  const [message] = first.find(({ title }) => title === 'retried')!.failureMessages as [string];
  const trace = await readTrace(join(project, namedIn(message)!));
  expect(trace.test).toBe('retried');

  const results = ran(await run(`STUNTRIG_TRACE_DIR=package.json/traces ${trace.replay}`));
  expect(results).toMatchObject([{ title: 'retried', status: 'failed' }]);
  expect(results[0]!.failureMessages[0]).toMatch(
    /leak: conn#1 was never released[^]*No trace was written: ENOTDIR.*STUNTRIG_TRACE_DIR/,
  );
});
