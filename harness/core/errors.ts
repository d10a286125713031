import type { Leaves } from './declaration.ts';
import type { FailureKind } from './findings.ts';
import type { Site } from './site.ts';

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

/** The kit itself was called or configured wrongly. It is never a verdict on the code under test. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}

/** Hardware mode met something that only a fake can serve, and the runner gave no way to skip. */
export class FakeOnly extends UsageError {
  override readonly name = 'FakeOnly';
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  try {
    return String(error);
  } catch {
    return Object.prototype.toString.call(error);
  }
}
