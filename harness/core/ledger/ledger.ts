import { type FailureKind, Misuse } from '../errors.ts';
import type { Evidence, Finding, Origin, Subject } from '../findings.ts';
import type { Allowance } from '../rules.ts';
import type { Progress } from './progress.ts';

/** Something that the test said would happen. If it does not, the test proved nothing. */
export interface Expectation {
  /** What to say if it does not. A search also uses it to match expectations across runs. */
  readonly complaint: string;
  readonly role: string;
  readonly origin: Origin;
  met: boolean;
  /** A further line, which may differ from run to run. */
  advice?: () => string | undefined;
}

export function unfired({ complaint, advice, role, origin }: Expectation): Finding {
  const message = [complaint, advice?.()].filter(Boolean).join('\n');
  return { kind: 'unfired', message, evidence: [{ role, origin }], step: 0 };
}

/** Allowing one of these drops the finding, but its call could crash a library and is still refused. */
const UNSAFE_KINDS: ReadonlySet<FailureKind> = new Set([
  'use-after-release',
  'double-release',
  'foreign-handle',
  'stale-handle',
  'out-of-range',
]);

function matches({ handle, op }: Allowance, subject: Subject | undefined): boolean {
  const isNamed = (name: string): boolean => name === handle || name.startsWith(`${handle}#`);
  return (
    (handle === undefined || subject?.handles.some(isNamed) === true) &&
    (op === undefined || subject?.ops.includes(op) === true)
  );
}

/** Everything that one rig has found, whatever the code under test did with the errors. */
export class Ledger {
  readonly expectations: Expectation[] = [];
  readonly #progress: Progress;
  readonly #findings: Finding[] = [];
  readonly #excuses: { kind: FailureKind; expectation: Expectation }[] = [];
  readonly #allow: readonly Allowance[];
  /** The kinds of the findings that were allowed, which a later `expect` may still ask for. */
  #allowedKinds: Set<FailureKind> | undefined;
  #allowedRefusals: WeakSet<Misuse> | undefined;

  constructor(progress: Progress, allow: readonly Allowance[]) {
    this.#progress = progress;
    this.#allow = allow;
  }

  /** In the order found, without those that the test expected or allows. */
  get findings(): readonly Finding[] {
    return this.#findings;
  }

  record(
    kind: FailureKind,
    message: string,
    evidence: Evidence[],
    cause?: unknown,
    subject?: Subject,
  ): void {
    const excuse = this.#excuses.find((it) => it.kind === kind && !it.expectation.met);
    if (excuse) excuse.expectation.met = true;
    else if (this.#allows(kind, subject)) (this.#allowedKinds ??= new Set()).add(kind);
    else
      this.#findings.push({ kind, message, evidence, cause, subject, step: this.#progress.step });
  }

  /**
   * Records the finding and, unless the call may go on, throws it at the caller. Returns whether
   * the finding was allowed.
   */
  object(
    kind: FailureKind,
    message: string,
    evidence: Evidence[],
    subject: Subject,
    forward: boolean,
  ): boolean {
    this.record(kind, message, evidence, undefined, subject);
    const isAllowed = this.#allows(kind, subject);
    if (forward || (isAllowed && !UNSAFE_KINDS.has(kind))) return isAllowed;
    const refusal = new Misuse(kind, message, evidence.at(-1)?.origin.site);
    throw isAllowed ? this.allowedRefusal(refusal) : refusal;
  }

  allowedRefusal(refusal: Misuse): Misuse {
    (this.#allowedRefusals ??= new WeakSet()).add(refusal);
    return refusal;
  }

  /** Whether the error refused a call whose finding was allowed, so that nothing reports it. */
  isAllowedRefusal(error: unknown): boolean {
    return this.#allowedRefusals?.has(error as Misuse) === true;
  }

  #allows(kind: FailureKind, subject: Subject | undefined): boolean {
    return this.#allow.some((it) => it.kind === kind && matches(it, subject));
  }

  /** Forgets what was found and what was expected, for a rig that goes on to another test. */
  clear(): void {
    this.#findings.length = this.expectations.length = this.#excuses.length = 0;
    this.#allowedKinds = undefined;
  }

  addExpectation(complaint: string, role: string, origin: Origin): Expectation {
    const expectation = { complaint, role, origin, met: false };
    this.expectations.push(expectation);
    return expectation;
  }

  /** Accepts one finding of the kind, made already or yet to come. */
  expect(kind: FailureKind, origin: Origin): void {
    const expectation = this.addExpectation(
      `the expected ${kind} did not occur`,
      'expected',
      origin,
    );
    const index = this.#findings.findIndex((finding) => finding.kind === kind);
    if (index >= 0) this.#findings.splice(index, 1);
    expectation.met = index >= 0 || this.#allowedKinds?.has(kind) === true;
    this.#excuses.push({ kind, expectation });
  }
}
