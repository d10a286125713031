import type { Site } from './site.ts';

/** What went wrong. A backend's guards may add kinds of their own. */
export type FailureKind =
  | 'assertion'
  | 'leak'
  | 'double-release'
  | 'use-after-release'
  | 'release-in-use'
  | 'parent-before-child'
  | 'foreign-handle'
  | 'deadlock'
  | 'livelock'
  | 'unhandled-rejection'
  | 'wrong-process'
  | 'unfired'
  | 'escape'
  | 'nondeterminism'
  | 'no-choice'
  | 'leftover-timer'
  | 'device-leak'
  | 'hang'
  | 'cleanup'
  | 'mutant-survived'
  | (string & {});

/** Where in the user's code something happened, and who did it. Lean runs know neither. */
export interface Origin {
  readonly site?: Site | undefined;
  readonly actor?: string | undefined;
}

export const UNKNOWN_ORIGIN: Origin = Object.freeze({});

/** One line of a finding's evidence, such as where the handle was `opened`. */
export interface Evidence {
  readonly role: string;
  readonly origin: Origin;
  readonly note?: string;
}

export interface Finding {
  readonly kind: FailureKind;
  readonly message: string;
  readonly evidence: readonly Evidence[];
  /** The step of an explored run in which it was made; 0 in a plain test. */
  readonly step: number;
  /** What the code threw, if that is the finding. */
  readonly cause?: unknown;
}

export function kindsOf(findings: readonly Finding[]): FailureKind[] {
  return [...new Set(findings.map((finding) => finding.kind))].toSorted();
}
