import type { Site } from '../support/call-site.ts';
import type { FailureKind } from './errors.ts';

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
  /** The operation, when the line is a call. */
  readonly op?: string;
}

/** What a finding is about. Unlike its evidence, it is the same in a lean run. */
export interface Subject {
  /** Names, such as `ctx#1`. */
  readonly handles: readonly string[];
  readonly ops: readonly string[];
}

export interface Finding {
  readonly kind: FailureKind;
  readonly message: string;
  readonly evidence: readonly Evidence[];
  /** The step of an explored run in which it was made; 0 in a plain test. */
  readonly step: number;
  /** What the code threw, if that is the finding. */
  readonly cause?: unknown;
  readonly subject?: Subject | undefined;
}

/** The subject of a finding whose evidence has the calls that it is about. */
export function subjectOf(handles: readonly string[], evidence: readonly Evidence[]): Subject {
  return {
    handles: [...new Set(handles)],
    ops: [...new Set(evidence.flatMap((it) => it.op ?? []))],
  };
}

export function kindsOf(findings: readonly Finding[]): FailureKind[] {
  return [...new Set(findings.map((finding) => finding.kind))].toSorted();
}
