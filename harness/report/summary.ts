/** What a search says about itself when it has found nothing, and while it is under way. */
import type { Shard } from '../settings/variables.ts';
import { count, printable } from '../support/text.ts';

const SHOWN_FAULTS = 40;

/** What a search did not try, on the operations that were called. */
export interface Untried {
  /** Faults that it was allowed to inject. */
  readonly neverFired: readonly string[];
  readonly optIn: readonly string[];
  /** Faults that `mayFail` ruled out. */
  readonly excluded: readonly string[];
  /** What `strict` would have added. */
  readonly checks: readonly string[];
}

export type SearchEnd = 'exhausted' | 'length' | 'runs' | 'time' | 'failure' | 'findings';

export interface SearchFacts {
  readonly strategy: string;
  readonly seed: number;
  readonly runs: number;
  readonly end: SearchEnd;
  readonly strict: boolean;
  readonly faults: number;
  readonly timers: 'race' | 'last';
  readonly overtakes: number;
  readonly chainOvertakes: number;
  readonly polls: number;
  readonly slowCalls: number;
  readonly pairs: number;
  readonly preemptions: number;
  readonly maxSteps: number;
  readonly shard: Shard | undefined;
  readonly cutOffs: Readonly<Record<keyof ReturnType<typeof cutOffTexts>, boolean>>;
  readonly untried: Untried;
  readonly notes: readonly string[];
}

const ENDINGS: Readonly<Record<SearchEnd, string>> = {
  exhausted: 'complete within its bounds',
  length: 'some runs were too long to be varied to their end, so not complete',
  runs: 'capped by `runs`, so not complete',
  time: 'capped by the default time limit, so not complete; set `runs` to go further',
  failure: 'stopped by a failure',
  findings: 'stopped by the number of its findings, so not complete',
};

type Limits = Omit<SearchFacts, 'cutOffs'>;

/** Each with the option that lifts it. */
function cutOffTexts(
  limits: Limits,
): Record<
  | 'faults'
  | 'pairs'
  | 'preemptions'
  | 'timers'
  | 'overtakes'
  | 'slowCalls'
  | 'polls'
  | 'hurried'
  | 'length',
  string
> {
  const { overtakes, chainOvertakes } = limits;
  const byOne = chainOvertakes < overtakes ? `, ${chainOvertakes} by one interval or loop` : '';
  return {
    faults: `${count(limits.faults, 'fault')} (\`faults\`)`,
    pairs: `${count(limits.pairs, 'same-tick pair')} (\`sameTick\`)`,
    preemptions: `${count(limits.preemptions, 'preemption')} (\`preemptions\`)`,
    timers: 'timers fire last (`timers`)',
    overtakes: `${count(overtakes, 'timer overtake')}${byOne} (\`overtakes\`)`,
    slowCalls: `${count(limits.slowCalls, 'slow call')} (\`slowCalls\`)`,
    polls: `a poll yields after ${limits.polls} equal answers (\`polls\`)`,
    hurried: "a loop's timers fire late on the way to a far deadline (`maxSteps`)",
    length: 'no choices late in a long run (`maxSteps`)',
  };
}

export function summaryText(facts: SearchFacts): string {
  const { strategy, seed, shard, untried } = facts;
  const how = [strategy];
  if (strategy !== 'exhaustive' && strategy !== 'dpor') how.push(`seed ${seed}`);
  if (facts.strict) how.push('strict');
  if (shard) how.push(`shard ${shard.index}/${shard.count}`);
  const cutOffs = Object.entries(cutOffTexts(facts)).flatMap(([name, text]) =>
    facts.cutOffs[name as keyof SearchFacts['cutOffs']] ? text : [],
  );

  const lines = [
    `Explored ${count(facts.runs, 'run')} (${how.join(', ')}): ${ENDINGS[facts.end]}.`,
    cutOffs.length > 0
      ? `Bounds that cut off choices in a run: ${cutOffs.join('; ')}.`
      : 'No bound cut off any choice.',
  ];
  if (strategy === 'dpor') {
    lines.push('dpor assumes that actors share state only through words and backend calls.');
  }
  lines.push(
    ...listLine('Faults that never fired', untried.neverFired),
    ...listLine("Faults left out, which `faultSet: 'all'` adds", untried.optIn),
    ...listLine('Faults left out by `mayFail`', untried.excluded),
    ...listLine('Left out, which `strict` adds', untried.checks),
  );
  return [...lines, ...facts.notes].map(printable).join('\n');
}

function listLine(heading: string, names: readonly string[]): string[] {
  const more = names.length - SHOWN_FAULTS;
  const shown = names.slice(0, SHOWN_FAULTS).join(', ');
  return names.length > 0 ? [`${heading}: ${shown}${more > 0 ? `, and ${more} more` : ''}.`] : [];
}

export function progressText(runs: number, budget: number, elapsedMs: number): string {
  const of = budget === Infinity ? '' : ` of at most ${budget.toLocaleString('en-US')}`;
  return `Exploring: ${count(runs, 'run')}${of} in ${Math.round(elapsedMs / 1000)} s, no failure yet.`;
}
