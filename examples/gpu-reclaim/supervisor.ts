/** Runs an inference engine for a CI job, after ending those that earlier jobs left. Plain Node. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const ROOTS = ['/srv/e2e', '/opt/ci/engines'];
const MARKERS = ['llama-server', 'vllm.entrypoints'];
const POLLS_PER_GRACE = 2;

export type State = 'same' | 'recycled' | 'gone';

interface Leftover {
  readonly pid: number;
  readonly record: string;
}

/** Any process may exit between two looks at it. */
function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ESRCH') return undefined;
    throw error;
  }
}

function recordOf(pid: number): string | undefined {
  return unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
}

function namesRoot(arg: string): boolean {
  const path = `${arg.replace(/^--[\w-]+=/, '')}/`;
  return ROOTS.some((root) => path.startsWith(`${root}/`));
}

function namesMarker(arg: string): boolean {
  return MARKERS.some((marker) => arg.includes(marker));
}

function isInScope(pid: number): boolean {
  return unlessGone(() => statSync(`/proc/${pid}`).uid) === process.getuid?.();
}

function findLeftovers(): Leftover[] {
  const leftovers: Leftover[] = [];
  for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    if (pid === process.pid) continue;
    if (pid === process.ppid) continue;
    const record = recordOf(pid) ?? '';
    const args = record.split('\0');
    const isEngine = args.some(namesRoot) && args.some(namesMarker);
    if (isEngine && isInScope(pid)) leftovers.push({ pid, record });
  }
  return leftovers;
}

/** A zombie has no arguments, and holds no memory either. */
function identify({ pid, record }: Leftover): State {
  const now = recordOf(pid);
  if (now === undefined) return 'gone';
  if (now === '') return 'gone';
  return now === record ? 'same' : 'recycled';
}

function isThere(leftover: Leftover): boolean {
  return identify(leftover) === 'same';
}

function send({ pid }: Leftover, signal: NodeJS.Signals): void {
  unlessGone(() => process.kill(pid, signal));
}

async function awaitExits(leftovers: readonly Leftover[], graceMs: number): Promise<void> {
  for (let poll = 0; poll < POLLS_PER_GRACE && leftovers.some(isThere); poll++) {
    await sleep(graceMs / POLLS_PER_GRACE);
  }
}

/** Resolves to what has each leftover's pid at the end. `same` means that it survived. */
export async function endLeftovers(graceMs: number): Promise<Map<number, State>> {
  const leftovers = findLeftovers();
  for (const it of leftovers) if (isThere(it)) send(it, 'SIGTERM');
  await awaitExits(leftovers, graceMs);
  for (const it of leftovers) if (isThere(it)) send(it, 'SIGKILL');
  await awaitExits(leftovers, graceMs);
  return new Map(leftovers.map((it) => [it.pid, identify(it)]));
}

export async function startEngine(model: string): Promise<ChildProcess> {
  const engine = spawn('/srv/e2e/bin/llama-server', ['--model', model], { stdio: 'ignore' });
  await once(engine, 'spawn');
  return engine;
}

function hasExited(engine: ChildProcess): boolean {
  return engine.exitCode !== null || engine.signalCode !== null;
}

/** A child's pid stays its own until Node reports the exit, so it needs no check of identity. */
export async function stopEngine(engine: ChildProcess, graceMs: number): Promise<void> {
  if (hasExited(engine)) return;
  const escalation = setTimeout(() => {
    if (!hasExited(engine)) engine.kill('SIGKILL');
  }, graceMs);
  engine.kill('SIGTERM');
  await once(engine, 'exit');
  clearTimeout(escalation);
}
