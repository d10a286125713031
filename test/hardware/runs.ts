/** Runs Vitest on the files in fixtures/runs. */
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { FIXTURES, freshEnv } from './support.ts';

const VITEST = join(PACKAGE_DIR, 'node_modules', 'vitest', 'vitest.mjs');

export interface Run {
  /** Both streams so far. */
  output: string;
  readonly status: Promise<number | null>;
  /** Signals only the run's main process, as a CI system that cancels a job does. */
  cancel(signal: NodeJS.Signals): void;
  /** Kills the run's whole process group. */
  kill(): void;
}

/** `wrapper` is a command that takes Vitest's as its last arguments. */
export function startRun(
  args: string[],
  env?: Record<string, string>,
  wrapper: string[] = [],
): Run {
  const [program, ...rest] = [...wrapper, process.execPath, VITEST, 'run', '--no-cache', ...args];
  const child = spawn(program!, rest, {
    cwd: join(FIXTURES, 'runs'),
    env: freshEnv(env),
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const run: Run = {
    output: '',
    status: new Promise((resolve) => child.on('close', resolve)),
    cancel: (signal) => void child.kill(signal),
    kill: () => {
      if (child.exitCode === null && child.signalCode === null)
        process.kill(-child.pid!, 'SIGKILL');
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (run.output += text));
  }
  onTestFinished(() => run.kill());
  return run;
}
