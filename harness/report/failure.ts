import { RigFailure } from '../core/errors.ts';
import { type Finding, kindsOf } from '../core/findings.ts';
import { printable } from '../support/text.ts';
import { isObject } from '../support/values.ts';
import { shareRun } from './trace/write.ts';

/** The error to throw. Its stack is the first finding's evidence, so a runner shows the user's code. */
export function failureOf(
  findings: readonly Finding[],
  report: string,
  kinds = kindsOf(findings),
): RigFailure {
  const failure = new RigFailure(kinds, report);
  shareRun(findings, failure);
  Object.assign(failure, comparisonIn(findings[0]?.cause));
  const frames = (findings[0]?.evidence ?? []).toReversed().flatMap(({ role, origin }) => {
    const site = origin.site?.via ?? origin.site;
    return site
      ? `    at ${role.replaceAll(/\W/g, '_')} (${printable(site.file)}:${site.line}:${site.column})`
      : [];
  });
  failure.stack = [`${failure.name}: ${report}`, ...frames].join('\n');
  return failure;
}

/** The fields of a failed assertion from which a runner prints its diff. */
function comparisonIn(cause: unknown): object | undefined {
  if (!isObject(cause) || !('actual' in cause && 'expected' in cause)) return undefined;
  const fields = ['actual', 'expected', 'showDiff', 'diffOptions'].filter((it) => it in cause);
  return Object.fromEntries(fields.map((field) => [field, Reflect.get(cause, field)]));
}
