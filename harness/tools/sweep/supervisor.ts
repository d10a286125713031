/** Runs native/sandbox/sweep once: one sandbox, and one run of the program in it. */
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { locateBuilt } from '../../hardware/addon.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { realSpawn, realSpawnSync } from '../../support/real-spawn.ts';
import { LONGEST_TIMER_MS } from '../../support/real-time.ts';
import { printable } from '../../support/text.ts';
import { SandboxUnavailable } from './errors.ts';
import { encodeConfig, limitsOf, type RunConfig } from './run-config.ts';
import type { Limit } from './scenario.ts';

const EXIT_UNAVAILABLE = 3;
/** How long past its own limits the supervisor may take before it is killed. */
const SLACK_MS = 30_000;

/** As native/sandbox/sweep/run_result.h describes it. */
export interface SupervisorResult {
  readonly points: readonly { readonly id: string; readonly call: string }[];
  readonly omitted: number;
  readonly reuse: 'unreached' | 'done' | 'reserved';
  readonly readBystander: boolean;
  readonly receipts: readonly {
    readonly to: string;
    readonly signal: string;
    readonly isLastInstant: boolean;
    readonly followsCheck: boolean;
  }[];
  readonly survivors: readonly string[];
  readonly limit: Limit | null;
  readonly exit: number | string | null;
  readonly output: string;
  readonly skippedMs: number;
}

export interface LaunchOptions {
  readonly supervisor: string;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal | undefined;
}

export function locateSupervisor(): string {
  if (process.platform !== 'linux') {
    throw new SandboxUnavailable('The sandbox needs Linux: use a virtual machine or a container.');
  }
  let path;
  try {
    path = locateBuilt('stuntrig-sweep');
  } catch (cause) {
    throw new SandboxUnavailable(`The sandbox is built with the addon. ${messageOf(cause)}`);
  }
  if (existsSync(path)) return path;
  throw new SandboxUnavailable(`The sweep runs on x86-64 and arm64, and ${path} was not built.`);
}

function failure(status: unknown, stderr: string): UsageError {
  const lines = stderr.trim().split('\n').map(printable);
  const message = lines.join('\n') || `The sandbox's supervisor ended with ${String(status)}.`;
  return status === EXIT_UNAVAILABLE ? new SandboxUnavailable(message) : new UsageError(message);
}

export async function supervise(
  config: RunConfig,
  launch: LaunchOptions,
): Promise<SupervisorResult> {
  const { supervisor, cwd, env, signal } = launch;
  const timedSteps = config.scenario.decoys.filter((decoy) => decoy.run).length + 1;
  const child = realSpawn(supervisor, {
    // Its path might match the program's patterns.
    argv0: 'init',
    cwd,
    env: { ...env, PWD: cwd, TMPDIR: '/tmp' },
    signal,
    timeout: Math.min(limitsOf(config.scenario).timeMs * timedSteps + SLACK_MS, LONGEST_TIMER_MS),
    killSignal: 'SIGKILL',
  });
  // If it ends before reading its input, its status says why.
  child.stdin.on('error', () => {}).end(encodeConfig(config));
  const [stdout, stderr, [status, killedBy]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (status !== 0) throw failure(status ?? killedBy, stderr);
  return JSON.parse(stdout) as SupervisorResult;
}

/** Throws `SandboxUnavailable` unless a sandbox can be made here. */
export function checkSandbox(): void {
  const scenario = { decoys: [{ name: 'probe', argv: ['probe'] }], recycle: 'probe', fillers: 0 };
  const input = encodeConfig({ scenario, command: ['true'], readable: [] });
  const { status, stderr, error } = realSpawnSync(locateSupervisor(), { input, encoding: 'utf8' });
  if (status !== 0) throw failure(status, stderr ?? messageOf(error));
}
