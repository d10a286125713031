/**
 * Keeps track of which names in `STUNTRIG_MODE` have met their backend in this process.
 *
 * A plain script is a whole run, so it fails if a name that asked for hardware never did. Under a
 * runner the backend may be in another file's process. There the matches go to the Vitest plugin,
 * which judges the run; without the plugin an unmatched name is only a warning.
 */
import { appendFileSync, readFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { UsageError } from '../support/errors.ts';
import { leavesFake, ownNames, slipAmong, unmatchedText } from './mode-names.ts';
import { BUILT_IN_BACKENDS, type Modes } from './mode-text.ts';

/** The plugin sets this to a file, to which each process adds its backends' names. */
export const MATCHES_VARIABLE = '_STUNTRIG_MATCHES';
const RUNNER_VARIABLES = ['VITEST', 'NODE_TEST_CONTEXT', 'JEST_WORKER_ID', 'TAP_CHILD_ID'];

const matched = new Set<string>();
const reported = new Set<string>();
/** The names to judge at exit, and whether each then fails the process. */
const awaited = new Map<string, boolean>();

/** A backend of this name exists. */
export function noteBackend(backend: string): void {
  const name = backend.toLowerCase();
  if (matched.has(name) || BUILT_IN_BACKENDS.includes(name)) return;
  matched.add(name);
  const file = process.env[MATCHES_VARIABLE];
  if (file) appendFileSync(file, `${JSON.stringify(name)}\n`);
}

export function matchesIn(file: string): string[] {
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line) as string);
}

/** Throws if this backend is about to run on its fake because the mode calls it something else. */
export function refuseSlip(modes: Modes, backend: string): void {
  const slip = modes.backendModes && slipAmong(modes, unmatched(modes), backend);
  if (slip === undefined || !isWholeRun()) return;
  reported.add(slip.name);
  throw new UsageError(slip.message);
}

/** A rig with these modes has opened. */
export function awaitMatches(modes: Modes): void {
  if (modes.backendModes === undefined) return;
  for (const name of unmatched(modes)) {
    if (!isWholeRun()) return;
    if (awaited.size === 0) process.once('exit', judgeProcess);
    awaited.set(name, awaited.get(name) === true || leavesFake(modes, name));
  }
}

/** A rig with these modes has ended. A runner's worker may be killed, so this cannot wait for its exit. */
export function warnOfUnmatched(modes: Modes): void {
  if (modes.backendModes === undefined) return;
  for (const name of unmatched(modes)) {
    if (reported.has(name) || isWholeRun() || process.env[MATCHES_VARIABLE]) continue;
    reported.add(name);
    process.stderr.write(`${unmatchedText(name, 'this test file so far')}\n`);
  }
}

function judgeProcess(): void {
  for (const [name, fails] of awaited) {
    if (matched.has(name) || reported.has(name)) continue;
    process.stderr.write(`${unmatchedText(name, 'this run')}\n`);
    if (fails) process.exitCode ||= 1;
  }
}

function unmatched(modes: Modes): string[] {
  return ownNames(modes).filter((name) => !matched.has(name));
}

function isWholeRun(): boolean {
  const isForked = process.send !== undefined;
  return isMainThread && !isForked && !RUNNER_VARIABLES.some((name) => process.env[name]);
}
