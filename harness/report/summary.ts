/** What a search says about itself when it has found nothing, and while it is under way. */
import type { Shard } from '../core/settings.ts';
import { count, printable } from './text.ts';

const SHOWN_FAULTS = 12;

export interface SearchFacts {
  readonly strategy: string;
  readonly seed: number;
  readonly runs: number;
  readonly end: 'exhausted' | 'runs' | 'time' | 'failure';
  readonly faults: number;
  readonly timers: 'race' | 'last';
  readonly overtakes: number;
  readonly pairs: number;
  readonly preemptions: number;
  readonly shard: Shard | undefined;
  readonly neverFired: readonly string[];
  readonly notes: readonly string[];
}

const ENDINGS: Readonly<Record<SearchFacts['end'], string>> = {
  exhausted: 'complete within its bounds',
  runs: 'capped by `runs`, so not complete',
  time: 'capped by the default time limit, so not complete; set `runs` to go further',
  failure: 'stopped by a failure',
};

export function summaryText(facts: SearchFacts): string {
  const { strategy, seed, shard, neverFired } = facts;
  const how = [strategy];
  if (strategy !== 'exhaustive' && strategy !== 'dpor') how.push(`seed ${seed}`);
  if (shard) how.push(`shard ${shard.index}/${shard.count}`);
  const bounds = [
    count(facts.faults, 'fault'),
    count(facts.pairs, 'same-tick pair'),
    facts.timers === 'race' ? count(facts.overtakes, 'timer overtake') : 'timers last',
  ];
  if (facts.preemptions !== Infinity) bounds.push(count(facts.preemptions, 'preemption'));

  const lines = [
    `Explored ${count(facts.runs, 'run')} (${how.join(', ')}): ${ENDINGS[facts.end]}.`,
    `Bounds for each run: ${bounds.join(', ')}.`,
  ];
  if (strategy === 'dpor') {
    lines.push('dpor assumes that actors share state only through words and backend calls.');
  }
  if (neverFired.length > 0) {
    const more = neverFired.length - SHOWN_FAULTS;
    const names = neverFired.slice(0, SHOWN_FAULTS).join(', ');
    lines.push(`Faults that never fired: ${names}${more > 0 ? `, and ${more} more` : ''}.`);
  }
  return [...lines, ...facts.notes].map(printable).join('\n');
}

export function progressText(runs: number, budget: number, elapsedMs: number): string {
  const of = budget === Infinity ? '' : ` of at most ${budget.toLocaleString('en-US')}`;
  return `Exploring: ${count(runs, 'run')}${of} in ${Math.round(elapsedMs / 1000)} s, no failure yet.`;
}
