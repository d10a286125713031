/** A 16-point sweep of the example's reclaim script, beside 16 plain runs with no grace period. */
import { execFileSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../harness/support/errors.ts';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { prepare } from '../../harness/tools/sweep/job.ts';
import { checkSandbox, supervise } from '../../harness/tools/sweep/supervisor.ts';
import { sweep } from '../../harness/tools/sweep/sweep.ts';
import { median, printRow } from './rounds.ts';

const POINTS = 16;
const ROUNDS = 11;
const script = join(PACKAGE_DIR, 'examples/gpu-reclaim/reclaim.sh');
const scenario = join(PACKAGE_DIR, 'examples/gpu-reclaim/scenario.json');
const env = { PATH: '/usr/bin:/bin', RUNNER_NAME: 'gpu-1' };

/** The scenario's processes, made by hand. Only the script is timed, and nothing traces it. */
const PLAIN_RUNS = `
[ "$(readlink /proc/self/ns/pid)" != "$1" ] || exit 1
start() {
  (trap '' TERM; exec -a "$1" sleep infinity) &
  # Its name changes before its arguments appear, so wait until it is asleep.
  until [[ $(</proc/$!/stat) == *'(sleep) S'* ]]; do :; done
}
for name in filler tail filler; do start $name; done
for ((run = 0; run < ${POINTS}; run++)); do
  start /srv/e2e/bin/llama-server
  before=\${EPOCHREALTIME/./}
  bash "$2" 0 >/dev/null
  ((total += \${EPOCHREALTIME/./} - before))
  kill -USR1 $!
  wait $!
  (($? == 128 + 9)) || exit 1 # the script did not kill it
done 2>/dev/null
echo $total`;

async function elapsedMs(work: () => unknown): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

function plainMs(): number {
  const machine = readlinkSync('/proc/self/ns/pid');
  const inside = ['bash', '-c', PLAIN_RUNS, 'plain', machine, script];
  const unshare = ['-Urpf', '--mount-proc', 'setsid', '--wait', ...inside];
  // Given a socket as its input, bash would take itself for a remote shell and read .bashrc.
  const printed = execFileSync('unshare', unshare, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  return Number(printed.toString()) / 1000;
}

async function sweepOnce(jobs?: number): Promise<void> {
  const { points } = await sweep({ scenario, command: ['bash', script, '3'], env, jobs });
  const reached = points.filter((point) => point.reached).length;
  if (reached !== POINTS) throw new Error(`The sweep reached ${reached} points, not ${POINTS}.`);
}

/** As many sandboxes as the sweep makes, with their decoys, around a program that does nothing. */
async function setUpOnly(jobs?: number): Promise<void> {
  const job = await prepare({ scenario, command: ['true'], env, jobs });
  await supervise(job, job);
  let left = POINTS;
  const lane = async (): Promise<void> => {
    while (left-- > 0) await supervise(job, job);
  };
  await Promise.all(Array.from({ length: job.jobs }, lane));
}

async function measure(how: string, jobs?: number): Promise<void> {
  await sweepOnce(jobs);
  const rounds: { whole: number; setUp: number; plain: number }[] = [];
  while (rounds.length < ROUNDS) {
    const whole = await elapsedMs(() => sweepOnce(jobs));
    rounds.push({ whole, plain: plainMs(), setUp: await elapsedMs(() => setUpOnly(jobs)) });
  }
  const typical = (part: keyof (typeof rounds)[0]): string =>
    `${median(rounds.map((round) => round[part])).toFixed(0)} ms`;
  printRow(
    `A ${POINTS}-point sweep ${how}, set-up aside, over ${POINTS} plain runs`,
    median(rounds.map(({ whole, setUp, plain }) => (whole - setUp) / plain)),
    'at most 3×',
    `sweep ${typical('whole')}, of which set-up ${typical('setUp')}; plain ${typical('plain')}`,
  );
}

export async function run(): Promise<void> {
  try {
    checkSandbox();
  } catch (error) {
    console.log(`sweep: skipped. ${messageOf(error)}`);
    return;
  }
  await measure('with the default jobs');
  await measure('with one job', 1);
}
