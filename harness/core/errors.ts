import type { Site } from '../support/call-site.ts';
import { UsageError } from '../support/errors.ts';
import { isObject } from '../support/values.ts';

// prettier-ignore
export const KNOWN_KINDS = [
  'assertion', 'leak', 'double-release', 'use-after-release', 'release-in-use',
  'parent-before-child', 'foreign-handle', 'deadlock', 'livelock', 'unhandled-rejection',
  'wrong-process', 'survivor', 'orphan', 'device-held', 'unreaped', 'unfired', 'escape',
  'nondeterminism', 'no-choice', 'incomplete', 'leftover-timer', 'device-leak', 'hang', 'cleanup',
  'unfinished-actor', 'mutant-survived', 'diverged', 'disagreement', 'release-in-flight',
  'stale-handle', 'overlapping-transfers', 'modified-in-flight', 'invalidated-in-flight',
  'deregistered-in-flight', 'stale-metadata', 'registration-leak', 'dangling-registration',
  'file-closed', 'unmapped-memory', 'telemetry-in-flight',
  'out-of-range', 'mailbox-busy', 'use-while-mapped', 'validation-error',
] as const;

/** What went wrong. A backend's guards may add kinds of their own. */
export type FailureKind = (typeof KNOWN_KINDS)[number] | (string & {});

/** Whether a handle survives a failed call, which decides if a retry is right or a double free. */
export type Leaves = 'live' | 'released';

/** One or more checks failed. The message is the report. */
export class RigFailure extends Error {
  override readonly name = 'RigFailure';
  /** Sorted, each kind once. */
  readonly kinds: readonly FailureKind[];

  constructor(kinds: readonly FailureKind[], report: string, options?: ErrorOptions) {
    super(report, options);
    this.kinds = kinds;
  }
}

/** What a fault throws unless it declares its own error. */
export class InjectedFault extends Error {
  override readonly name = 'InjectedFault';
  readonly op: string;
  readonly fault: string;
  /** What became of the handle that the call opens or releases, if there is one. */
  readonly leaves: Leaves | undefined;

  constructor(op: string, fault: string, leaves?: Leaves) {
    const fate = leaves === undefined ? '' : ` (the handle is ${leaves})`;
    super(`${op}: injected fault "${fault}"${fate}`);
    this.op = op;
    this.fault = fault;
    this.leaves = leaves;
  }
}

const injectedErrors = new WeakSet<object>();

/** Notes that a fault made this error, which stays as the library would have thrown it. */
export function noteInjected<T>(error: T): T {
  if (isObject(error)) injectedErrors.add(error);
  return error;
}

export function isInjected(error: unknown): boolean {
  return error instanceof InjectedFault || injectedErrors.has(error as object);
}

/** What a refused call throws. The finding is already in the ledger, so catching it hides nothing. */
export class Misuse extends Error {
  override readonly name = 'Misuse';
  readonly kind: FailureKind;

  /** The stack is the caller's `site`, since its own would hold nothing but the seam's frames. */
  constructor(kind: FailureKind, message: string, site?: Site) {
    super(`${kind}: ${message}`);
    this.kind = kind;
    if (site === undefined) return;
    const frames = [site, ...(site.via ? [site.via] : [])].map(
      ({ name = 'call', file, line, column }) => `\n    at ${name} (${file}:${line}:${column})`,
    );
    this.stack = `${this.name}: ${this.message}${frames.join('')}`;
  }
}

/** Hardware mode met something that only a fake can serve, and the runner gave no way to skip. */
export class FakeOnly extends UsageError {
  override readonly name = 'FakeOnly';
}
