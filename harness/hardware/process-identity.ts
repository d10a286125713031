/** Names a process so that a later one with the same pid is not taken for it. */
import fs from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { parseStat } from '../support/proc-stat.ts';

/** The PID namespace, the pid and the start time, joined by `_`. It is safe in a file name. */
export type ProcessIdentity = string;

// Taken at load, because the processes backend can stand behind all of these.
const { readdirSync, readFileSync, readlinkSync } = fs;
const PARENT_PID = process.ppid;
export const OWN_PID: number = process.pid;

/** In clock ticks since boot, or `undefined` once the process has ended. */
export function startTimeOf(pid: number): string | undefined {
  try {
    const { state, startTicks } = parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return state === 'Z' ? undefined : String(startTicks);
  } catch {
    return undefined;
  }
}

export function ownThreads(): number[] {
  return readdirSync('/proc/self/task').map(Number);
}

/** The processes that one of our threads has started. None if the kernel does not list them. */
export function childrenOf(thread: number): number[] {
  try {
    const list = readFileSync(`/proc/self/task/${thread}/children`, 'utf8');
    return list.split(' ').filter(Boolean).map(Number);
  } catch {
    return [];
  }
}

let ownNamespace: string | undefined;

function namespace(): string {
  return (ownNamespace ??= readlinkSync('/proc/self/ns/pid').replaceAll(/\D/g, ''));
}

export function identityOf(pid: number): ProcessIdentity {
  return `${namespace()}_${pid}_${startTimeOf(pid)}`;
}

export function pidOf(identity: ProcessIdentity): number {
  return Number(identity.split('_')[1]);
}

/** A process in another PID namespace, such as a container's, cannot be looked up. */
export function livenessOf(identity: ProcessIdentity): 'alive' | 'ended' | 'unknown' {
  if (!identity.startsWith(`${namespace()}_`)) return 'unknown';
  return identityOf(pidOf(identity)) === identity ? 'alive' : 'ended';
}

/** The process that lasts for the whole run: a test runner's main process, or else this one. */
export function runPid(): number {
  const { VITEST_WORKER_ID, JEST_WORKER_ID, NODE_TEST_CONTEXT } = process.env;
  const isForked = process.send !== undefined && (VITEST_WORKER_ID ?? JEST_WORKER_ID) !== undefined;
  return isMainThread && (isForked || NODE_TEST_CONTEXT !== undefined) ? PARENT_PID : OWN_PID;
}

/** The test runner whose worker this is. What a `node:test` file starts only inherits the look of one. */
export function runnerPid(): number | undefined {
  const pid = runPid();
  if (pid === OWN_PID) return undefined;
  if (process.env['NODE_TEST_CONTEXT'] === undefined) return pid;
  try {
    const variables = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
    return variables.some((it) => it.startsWith('NODE_TEST_CONTEXT=')) ? undefined : pid;
  } catch {
    return undefined;
  }
}
