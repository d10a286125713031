/** The options that set how hard a rig is on the code, in a plain test and in a search alike. */
import { UsageError } from '../support/errors.ts';
import { arrayOf, checkChoice, checkValue, optional, record, STRING } from '../support/schema.ts';
import { slipFor } from '../support/spelling.ts';
import { type FailureKind, KNOWN_KINDS } from './errors.ts';
import type { Settings } from './settings.ts';

/** Findings that are by design. Each field that is given must match. */
export interface Allowance {
  readonly kind: FailureKind;
  /** A kind of handle, such as `adapter`, or one handle's name, such as `adapter#1`. */
  readonly handle?: string | undefined;
  /** An operation that the finding is about. */
  readonly op?: string | undefined;
}

export interface RuleOptions {
  /** Adds the checks and variations that correct tests could trip. Default: `STUNTRIG_STRICT`. */
  readonly strict?: boolean | undefined;
  /** Findings that are by design, and fail nothing. */
  readonly allow?: readonly Allowance[] | undefined;
}

export interface Rules {
  readonly strict: boolean;
  readonly allow: readonly Allowance[];
  /** With `all`, a search also injects the faults that are opt-in. */
  readonly faultSet: 'default' | 'all';
}

export const RULE_FIELDS: readonly string[] = ['strict', 'allow'];

const ALLOWANCES = optional(
  arrayOf(record<Allowance>({ kind: STRING, handle: optional(STRING), op: optional(STRING) })),
);

/** These say that a test or a search proved nothing, so no design can call for them. */
// prettier-ignore
const VERDICTS_ON_TESTS = [
  'unfired', 'no-choice', 'incomplete', 'escape', 'nondeterminism', 'mutant-survived', 'diverged',
  'disagreement',
];

/** A kind that is near no known one may be a backend's own, so it is accepted. */
export function checkAllowances(allow: unknown): readonly Allowance[] {
  const allowances = checkValue('allow', allow, ALLOWANCES) ?? [];
  for (const { kind } of allowances) {
    const meant = slipFor(kind, KNOWN_KINDS);
    if (meant !== undefined) {
      throw new UsageError(`allow names the kind "${kind}". Did you mean "${meant}"?`);
    }
    if (kind === 'assertion') {
      throw new UsageError('allow cannot accept "assertion". Name the error in mayReject instead.');
    }
    if (VERDICTS_ON_TESTS.includes(kind)) {
      throw new UsageError(`allow cannot accept "${kind}", which is a verdict on the test itself.`);
    }
  }
  return allowances;
}

export function rulesFrom({ strict, allow }: RuleOptions, settings: Settings): Rules {
  checkChoice('strict', strict, [true, false]);
  return {
    strict: strict ?? settings.strict,
    allow: checkAllowances(allow),
    faultSet: 'default',
  };
}
