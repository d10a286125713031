import type { Driver } from './driver.ts';
import { Misuse } from './errors.ts';
import type { Evidence, FailureKind, Finding, Origin } from './findings.ts';

/** Something that the test said would happen. If it does not, the test proved nothing. */
export interface Expectation {
  /** What to say if it does not. A search also uses it to match expectations across runs. */
  readonly complaint: string;
  readonly role: string;
  readonly origin: Origin;
  met: boolean;
}

export function unfired({ complaint, role, origin }: Expectation): Finding {
  return { kind: 'unfired', message: complaint, evidence: [{ role, origin }], step: 0 };
}

/** Everything that one rig has found, whatever the code under test did with the errors. */
export class Ledger {
  readonly expectations: Expectation[] = [];
  readonly #driver: Driver;
  readonly #findings: Finding[] = [];
  readonly #excuses: { kind: FailureKind; expectation: Expectation }[] = [];

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  /** In the order found, without those that the test expected. */
  get findings(): readonly Finding[] {
    return this.#findings;
  }

  record(kind: FailureKind, message: string, evidence: Evidence[], cause?: unknown): void {
    const excuse = this.#excuses.find((it) => it.kind === kind && !it.expectation.met);
    if (excuse) excuse.expectation.met = true;
    else this.#findings.push({ kind, message, evidence, cause, step: this.#driver.step });
  }

  /** Records the finding and, unless the call may go on, throws it at the caller. */
  object(kind: FailureKind, message: string, evidence: Evidence[], forward: boolean): void {
    this.record(kind, message, evidence);
    if (!forward) throw new Misuse(kind, message, evidence.at(-1)?.origin.site);
  }

  expect(complaint: string, role: string, origin: Origin): Expectation {
    const expectation = { complaint, role, origin, met: false };
    this.expectations.push(expectation);
    return expectation;
  }

  /** Accepts one finding of the kind, made already or yet to come. */
  excuse(kind: FailureKind, origin: Origin): void {
    const expectation = this.expect(`the expected ${kind} did not occur`, 'expected', origin);
    const index = this.#findings.findIndex((finding) => finding.kind === kind);
    if (index >= 0) this.#findings.splice(index, 1);
    expectation.met = index >= 0;
    this.#excuses.push({ kind, expectation });
  }
}
