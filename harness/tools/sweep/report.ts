/** The sweep as text. */
import { shellWord } from '../../support/shell.ts';
import { count, printable, table } from '../../support/text.ts';
import type { SweepJob } from './job.ts';
import { limitsOf } from './run-config.ts';
import type { SandboxRun, SweepPoint, SweepResult } from './result.ts';

type SweepFindings = Omit<SweepResult, 'report'>;

const OUTPUT_LINES = 15;

const MEANINGS = {
  stale: 'the program signalled on old knowledge. Check the identity directly before each signal.',
  weak: "the program had just read the bystander's identity, so its check is too weak, or goes unheeded. Compare whole arguments, or the start time.",
  'last-instant':
    'no kill(pid) can close this window. Open a pidfd, check, then signal through it.',
};

function outputOf({ output }: SandboxRun): string[] {
  if (output.trim() === '') return [];
  const lines = output.trimEnd().split(/\r?\n/);
  const heading = lines.length > OUTPUT_LINES ? 'The end of its output:' : 'Its output:';
  return [heading, ...lines.slice(-OUTPUT_LINES).map((line) => `  | ${printable(line)}`)];
}

function summaryOf({ exit, signals }: SandboxRun): string {
  const got = Object.entries(signals).map(([name, all]) => `${name} got ${all.join(', ')}`);
  const end =
    typeof exit === 'number' ? `exited with ${exit}` : `was ended by ${exit ?? 'a limit'}`;
  return printable(`the program ${end}; ${got.join('; ') || 'no decoy got a signal'}.`);
}

/** Says why the sweep shows nothing, if it does not. */
function problemOf(job: SweepJob, { points, run }: SweepFindings): string | undefined {
  if (points.some((point) => point.reached)) return undefined;
  const say = (problem: string): string => [printable(problem), ...outputOf(run)].join('\n');
  if (run.limit !== null) {
    const limit = `limits.${run.limit} (${limitsOf(job.scenario)[run.limit]})`;
    return say(`The program was stopped as a runaway at ${limit}. The scenario can raise it.`);
  }
  if (points[0] !== undefined) return say(`No point was reached: ${points[0].note}.`);
  const marks = job.scenario.decoys.map(({ name }) => `{${name}}`).join(', ');
  return say(
    `No point was reached: the program neither looked at a decoy nor signalled one, and ended with ${run.exit}. In its arguments, these stand for pids: ${marks}.`,
  );
}

function repeatOf({ file, command }: SweepJob, { id, nearMiss }: SweepPoint): string {
  if (file === undefined)
    return `pass { point: ${JSON.stringify(id)}${nearMiss ? ', strict: true' : ''} }`;
  const flags = ['--scenario', file, ...(nearMiss ? ['--strict'] : []), '--point', id];
  const words = ['npx', 'stuntrig', 'sweep', ...flags, '--', ...command];
  return words.map(typeable).join(' ');
}

/** A word that can be both shown and pasted, though it holds a newline or an escape. */
function typeable(word: string): string {
  if (printable(word) === word) return shellWord(word);
  return `$'${printable(word.replaceAll(/['\\]/g, String.raw`\$&`))}'`;
}

function causeOf({ hit, weakCheck }: SweepPoint): keyof typeof MEANINGS | null {
  return weakCheck ? 'weak' : hit;
}

function verdictOf(points: readonly SweepPoint[]): string[] {
  const reached = points.filter((point) => point.reached).length;
  const classes = (['stale', 'weak', 'last-instant'] as const)
    .map((name) => ({ name, hits: points.filter((point) => causeOf(point) === name).length }))
    .filter(({ hits }) => hits > 0);
  const total = classes.reduce((sum, { hits }) => sum + hits, 0);
  const unreached = points.length - reached;
  const rest = unreached > 0 ? ` ${count(unreached, 'other point')} could not be reached.` : '';
  return [
    `The bystander was hit at ${total || 'none'} of ${count(reached, 'point')}.${rest}`,
    ...classes.map(
      ({ name, hits }) => `  ${hits} ${name === 'weak' ? 'stale' : name}: ${MEANINGS[name]}`,
    ),
  ];
}

export function reportOf(job: SweepJob, findings: SweepFindings): string {
  const { points, omitted, run } = findings;
  const { recycle } = job.scenario;
  const problem = problemOf(job, findings);
  if (problem !== undefined) return problem;

  const rows = points.map(({ id, reached, hit, signal, note, nearMiss }, index) => [
    String(index + 1),
    id,
    hit ? `${signal} (${hit})` : reached ? '-' : 'not reached',
    [nearMiss && `as ${printable(nearMiss.map(shellWord).join(' '))}`, note]
      .filter(Boolean)
      .join('; '),
  ]);
  const isSingle = job.point !== undefined;
  const isSuspect = !isSingle && (run.exit !== 0 || !Object.hasOwn(run.signals, recycle));
  const example =
    points.find(({ hit }) => hit === 'stale') ?? points.find(({ hit }) => hit) ?? points[0]!;
  return [
    `${isSingle ? 'In this run' : 'With no reuse,'} ${summaryOf(run)}`,
    ...(isSingle || isSuspect ? outputOf(run) : []),
    '',
    ...table([['#', `pid of ${recycle} reissued at`, 'bystander got', ''], ...rows], [0]),
    '',
    ...verdictOf(points),
    ...(omitted > 0
      ? [`Left out: ${count(omitted, 'call')} in loops. \`repeats\` adds more.`]
      : []),
    `Repeat point ${points.indexOf(example) + 1}: ${repeatOf(job, example)}`,
  ].join('\n');
}
