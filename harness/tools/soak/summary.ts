/** What a soak says: a line of progress, and at its end a summary as text and as Markdown. */
import { readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { fileArgument, replayCommand, traceLine } from '../../report/replay-command.ts';
import { shellWord } from '../../support/shell.ts';
import { clip, count, printable, timeText } from '../../support/text.ts';
import type { SoakPlan, SoakProgress, SoakResult } from './soak.ts';
import type { BrokenRound, SoakFailure } from './tally.ts';

const OUTPUT_LINES = 30;
const LINE_WIDTH = 200;
/** GitHub refuses a job's summary of more than 1 MiB. */
const SECTIONS_ON_A_PAGE = 50;

const NO_SEARCH =
  'The command finished no search, so this shows nothing. Searches run only in fake mode, and ' +
  'under pytest only with --stuntrig.';
const ALL_COMPLETE = 'Every search was complete within its bounds, so new seeds add nothing.';
const UNREPORTED = 'Its round ended before the runner reported it, so its test may expect it.';
const SWALLOWED = 'The command exited with status 0 all the same, as after a retry or a pipe.';

interface Section {
  readonly title: string;
  readonly body: string;
}

interface SoakSummary {
  readonly passed: boolean;
  readonly text: string;
  readonly markdown: string;
}

export function progressLine({ tally, elapsedMs, runs }: SoakProgress, plan: SoakPlan): string {
  const failures = tally.failures.length + tally.broken.length;
  return (
    `Soaking: ${timeText(elapsedMs)} of ${timeText(plan.timeMs)}, ${count(runs, 'run')}, ` +
    `${count(tally.rounds, 'round')}, ${count(failures, 'distinct failure')}.`
  );
}

function factsOf(
  { tally, elapsedMs, runs, end }: SoakResult,
  { jobs, seed, shard }: SoakPlan,
): string {
  const { searches, complete, rounds } = tally;
  const how = `${count(jobs, 'job')}, seed ${seed}${shard ? `, shard ${shard.index}/${shard.count}` : ''}`;
  const amounts = `${count(runs, 'run')} in ${count(searches, 'search', 'searches')} and ${count(rounds, 'round')}`;
  const facts = `${amounts}, over ${timeText(elapsedMs)} (${how}).`;
  if (end === 'interrupted') return `${facts} It was interrupted.`;
  if (searches === 0) return `${facts} ${NO_SEARCH}`;
  return complete === searches ? `${facts} ${ALL_COMPLETE}` : facts;
}

export function summaryOf(result: SoakResult, plan: SoakPlan): SoakSummary {
  const { tally } = result;
  const line = plan.command.map(shellWord).join(' ');
  const sections = [
    ...tally.failures.map((it) => failureSection(it, line)),
    ...tally.broken.map((it) => brokenSection(it, line)),
  ];
  const passed = sections.length === 0 && tally.wholeRounds > 0;
  const nothing = passed ? 'no failure' : 'no result';
  const verdict = sections.length > 0 ? count(sections.length, 'distinct failure') : nothing;
  const facts = factsOf(result, plan);

  const numbered = sections.map(({ title, body }, at) => `${at + 1}. ${title}\n\n${body}`);
  const titles = sections.map(({ title }, at) => `${at + 1}. ${clip(title, LINE_WIDTH)}`);
  const page = numbered.slice(0, SECTIONS_ON_A_PAGE).map(fenced);
  return {
    passed,
    text: [...numbered, [`Soak: ${verdict}. ${facts}`, ...titles].join('\n')].join('\n\n'),
    markdown: `${[`## Soak: ${verdict}`, facts, ...(titles.length > 1 ? [fenced(titles.join('\n'))] : []), ...page].join('\n\n')}\n`,
  };
}

function failureSection(failure: SoakFailure, commandLine: string): Section {
  const { report, token, trace, search, sightings, faults } = failure;
  const bare = replayCommand({ STUNTRIG_REPLAY: token }, undefined);
  const cause = faults.length > 0 ? ` [${faults.join(', ')}]` : '';
  const whole = search.test ? report : report.replace(bare, () => `${bare} ${commandLine}`);
  const [first, ...rest] = whole.replace(/\n+/, '\n').split('\n');
  const lines = [
    ...rest,
    ...(search.test === undefined ? [] : [`Test: ${search.test.test}`]),
    traceLine(trace, search.test),
    `Seen ${count(sightings, 'time')}.${failure.isReported ? '' : ` ${UNREPORTED}`}`,
    ...(failure.isSwallowed ? [SWALLOWED] : []),
  ];
  return sectionOf(first! + cause, lines);
}

function brokenSection(
  { what, seed, output, sightings }: BrokenRound,
  commandLine: string,
): Section {
  const printed = readFileSync(output, 'utf8').trimEnd().split(/\r?\n/).slice(-OUTPUT_LINES);
  return sectionOf(`The command ${what}`, [
    ...printed.map((it) => `  ${clip(it, LINE_WIDTH)}`),
    '',
    `Repeat: ${replayCommand({ STUNTRIG_SEED: String(seed) }, undefined)} ${commandLine}`,
    `Output: ${fileArgument(output)}`,
    `Seen ${count(sightings, 'time')}.`,
  ]);
}

function sectionOf(title: string, lines: readonly string[]): Section {
  const plain = (text: string): string => printable(stripVTControlCharacters(text));
  return { title: plain(title), body: lines.map(plain).join('\n') };
}

/** The fence is longer than any in the text, which so stays text. */
function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, it) => Math.max(most, it.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}
