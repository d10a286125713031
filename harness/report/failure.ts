import { RigFailure } from '../core/errors.ts';
import { type Finding, kindsOf } from '../core/findings.ts';
import { printable } from './text.ts';
import { shareRun } from './trace/write.ts';

/** The error to throw. Its stack is the first finding's evidence, so a runner shows the user's code. */
export function failureOf(findings: readonly Finding[], report: string): RigFailure {
  const failure = new RigFailure(kindsOf(findings), report);
  shareRun(findings, failure);
  const frames = (findings[0]?.evidence ?? []).toReversed().flatMap(({ role, origin }) => {
    const site = origin.site?.via ?? origin.site;
    return site
      ? `    at ${role.replaceAll(/\W/g, '_')} (${printable(site.file)}:${site.line}:${site.column})`
      : [];
  });
  failure.stack = [`${failure.name}: ${report}`, ...frames].join('\n');
  return failure;
}
