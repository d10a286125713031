import { fileURLToPath } from 'node:url';
import {
  assertNoHit,
  checkMutants,
  runSandboxed,
  SandboxUnavailable,
  sweep,
  type SweepDecoy,
} from 'stuntrig';
import { beforeEach, expect, test } from 'vitest';
import { guardMutants, ruleMutants } from './reclaim-mutants.ts';

const file = fileURLToPath(new URL('reclaim.sh', import.meta.url));
const scenario = new URL('scenario.json', import.meta.url);
const runner = { RUNNER_NAME: 'gpu-1' };
const env = { PATH: process.env['PATH'], ...runner };
const timeoutMs = 60_000;

beforeEach(async ({ skip }) => {
  const isRequired =
    process.env['STUNTRIG_MODE'] === 'hardware' ||
    process.env['STUNTRIG_TEST_REQUIRE_NATIVE'] === '1';
  await runSandboxed({ scenario, command: ['true'] }).catch((error) => {
    if (isRequired || !(error instanceof SandboxUnavailable)) throw error;
    skip(error.message);
  });
});

const engine = (name: string, argv: string[], rest: Partial<SweepDecoy> = {}) => ({
  name,
  argv,
  env: runner,
  ...rest,
});

const crowd = [
  engine('obedient', ['/srv/e2e/bin/llama-server']),
  engine('stubborn', ['python3', '-m', 'vllm.entrypoints.api', '--model=/opt/ci/engines/m'], {
    ignoresTerm: true,
  }),
  engine('multiline', ['/srv/e2e/bin/llama-server', '--template', 'one\ntwo']),
  engine('unreaped', ['/srv/e2e/bin/llama-server'], { staysZombie: true }),
  // The rest must be left alone.
  engine('hand-run', ['llama-server', '--model', '/srv/e2e-shared-models/m']),
  engine('log-reader', ['tail', '-f', '/srv/e2e/job.log']),
  engine('lookalike', ['less', '/srv/e2e/vllm-entrypoints.txt']),
  engine('neighbour', ['/srv/e2e/bin/llama-server'], { env: { RUNNER_NAME: 'gpu-2' } }),
];

async function endsOnlyItsOwn(script: string) {
  // The script and its parent both name a root and a marker, as a job's steps often do.
  const step = ['bash', '-c', 'bash "$@"; echo "status $?"', 'step'];
  const command = [...step, script, '3', '/srv/e2e/bin/llama-server'];
  const run = await runSandboxed({
    scenario: { decoys: crowd, recycle: 'obedient' },
    command,
    env,
  });
  expect(run.signals).toEqual({
    obedient: ['SIGTERM'],
    stubborn: ['SIGTERM', 'SIGKILL'],
    multiline: ['SIGTERM'],
    unreaped: ['SIGTERM'],
  });
  expect(run.output).toMatch(/^(\d+ gone\n){4}status 0\n$/);
}

test('the script ends its own engines and nothing else', () => endsOnlyItsOwn(file));

test("it fails if an engine survives, as another user's does", async () => {
  const decoys = [engine('foreign', ['/srv/e2e/bin/llama-server'], { otherUser: true })];
  const run = await runSandboxed({
    scenario: { decoys, recycle: 'foreign' },
    command: [file],
    env,
  });
  expect(run).toMatchObject({ exit: 1, output: expect.stringMatching(/\d+ survived\n$/) });
});

test('a reissued pid is hit only at the last instant', async () => {
  const { points } = await sweep({ scenario, command: [file, '3'], env });
  expect(points.filter(({ reached }) => reached)).toHaveLength(16);
  expect(points.filter(({ hit }) => hit)).toMatchObject([
    { call: 'kill({engine}, SIGTERM)', hit: 'last-instant', signal: 'SIGTERM' },
    { call: 'kill({engine}, SIGKILL)', hit: 'last-instant', signal: 'SIGKILL' },
  ]);
});

test('each mistake in the rule is caught', () =>
  checkMutants({ file, mutants: ruleMutants, scenario: endsOnlyItsOwn, timeoutMs }));

test('each deleted guard is told from the original', () =>
  checkMutants({
    file,
    mutants: guardMutants,
    timeoutMs,
    scenario: (script) =>
      assertNoHit({ scenario, command: [script, '1'], env, accept: 'last-instant' }),
  }));
