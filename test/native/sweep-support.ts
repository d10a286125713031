/** What the sweep's tests share. Whatever they run that signals by pattern runs in the sandbox. */
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test as base } from 'vitest';
import { runSandboxed, type SweepDecoy, type SweepResult, type SweepScenario } from 'stuntrig';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { checkSandbox } from '../../harness/tools/sweep/supervisor.ts';
import { needs } from '../support/prerequisites.ts';

export const STUNTRIG = [process.execPath, join(PACKAGE_DIR, 'dist/cli/main.js')];

function tools() {
  for (const tool of ['bash', 'python3', 'ps', 'pkill', 'unshare', 'setsid']) {
    if (spawnSync('sh', ['-c', `command -v ${tool}`]).status === 0) continue;
    throw new Error(
      `${tool} is not on the PATH. Run \`apt-get install python3 procps util-linux\`.`,
    );
  }
}

let isChecked = false;

export const test = base.extend<{ sandbox: void }>({
  sandbox: [
    async ({ skip }, use) => {
      if (!isChecked) needs(skip, checkSandbox, tools);
      isChecked = true;
      await use();
    },
    { auto: true },
  ],
});

/** One decoy, `worker`, which is recycled. */
export function worker(decoy: Partial<SweepDecoy> = {}, rest: Partial<SweepScenario> = {}) {
  return { decoys: [{ name: 'worker', argv: ['worker'], ...decoy }], recycle: 'worker', ...rest };
}

export const bash = (script: string) => ['bash', '-c', script];
export const node = (script: string) => [process.execPath, '-e', script];

let interpreter: string | undefined;

/** Past any version manager's shim, which would cost more than the script. */
export function python(script: string) {
  const where = ['-c', 'import sys; print(sys.executable, end="")'];
  interpreter ??= spawnSync('python3', where, { encoding: 'utf8' }).stdout;
  return [interpreter, '-S', '-c', script];
}

export async function outputOf(command: string[], scenario: SweepScenario = worker()) {
  return (await runSandboxed({ scenario, command })).output.trim();
}

export function hitsOf({ points }: SweepResult) {
  return points.filter(({ hit }) => hit).map(({ id, hit, signal }) => `${id}: ${signal} ${hit}`);
}
