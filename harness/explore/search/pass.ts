/** What is still wrong with a search in which no run failed. */
import type { Finding } from '../../core/findings.ts';
import { unfired } from '../../core/ledger/ledger.ts';
import type { SearchEnd } from '../../report/summary.ts';
import { count } from '../../support/text.ts';
import { Run, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { Follow } from '../strategies/follow.ts';
import type { StrategyName } from '../strategies/index.ts';
import type { Coverage } from './coverage.ts';
import { nondeterminism } from './failure.ts';

/** A search that runs out of time before this many runs has shown very little. */
const THIN_RUNS = 100;
const NO_CHOICE =
  'no run offered a choice, so the search tried nothing that a plain test would not\n' +
  'Start actors with rig.concurrently, or let an operation fail.';

/** Why the search covered less than its options promise, if it did. */
export function shortfallOf(
  strategy: StrategyName,
  end: SearchEnd,
  runs: number,
): string | undefined {
  if (end === 'exhausted') return undefined;
  if (strategy === 'exhaustive' || strategy === 'dpor') {
    return end === 'length'
      ? `${strategy} could not vary its longest runs to their end, so it proves nothing about those. Raise \`maxSteps\`.`
      : `${strategy} stopped after ${count(runs, 'run')} and had not finished, so it proves nothing. Raise \`runs\`, or use the strategy \`auto\`.`;
  }
  if (end !== 'time' || runs >= THIN_RUNS) return undefined;
  return `the time limit left room for only ${count(runs, 'run')}, which is a thin pass. Set \`runs\`, and raise the test's timeout to match.`;
}

/** A pass that exercised nothing, or not what the test set up, is no pass. `run` shows why. */
export function* unexercised(
  setup: RunSetup,
  coverage: Coverage,
): RunScript<{ findings: Finding[]; run?: Run | undefined }> {
  const findings: Finding[] = [];
  // Another shard may have had the choices, and reached the rest.
  if (setup.settings.shard) return { findings };
  const { witness, offeredChoice } = coverage;
  const run =
    witness &&
    new Run(setup, witness.bounds, new Follow(witness.values), { detailedSteps: Infinity });
  if (run) {
    yield run;
    findings.push(...coverage.unmetIn(run).map(unfired));
    if (findings.length === 0)
      findings.push(nondeterminism('a fault or hold was armed in one run and not in its repeat'));
  }
  if (!offeredChoice)
    findings.push({ kind: 'no-choice', message: NO_CHOICE, evidence: [], step: 0 });
  return { findings, run };
}
