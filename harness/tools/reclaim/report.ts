/** What reclaim did, as data and as text. */
import type { DeviceHolder } from '../../backends/processes/api.ts';
import { shellWord } from '../../support/shell.ts';
import { clip, count, printable, sizeText, table } from '../../support/text.ts';

const MEANINGS = {
  terminated: 'exited after TERM',
  killed: 'exited after KILL',
  gone: 'had exited already',
  recycled: 'its pid names something else now, which was left alone',
  spared: '',
  selected: 'would be ended',
  denied: 'may not be signalled',
  failed: 'could not be signalled',
  survived: 'still there after KILL, as when stuck in a driver',
};

export type ReclaimOutcome = keyof typeof MEANINGS;

export interface ReclaimedProcess {
  readonly pid: number;
  readonly argv: readonly string[];
  readonly outcome: ReclaimOutcome;
  readonly reason?: string;
}

export interface HoldersReport {
  readonly holders: readonly (DeviceHolder & { readonly argv: readonly string[] })[];
  /** Why something could not be measured, which is not the same as having no holders. */
  readonly problems: readonly string[];
}

export interface ReclaimReport {
  /** Every process that the rule selected. */
  readonly processes: readonly ReclaimedProcess[];
  /** How many of them were seen to exit after a signal. */
  readonly ended: number;
  /** How many of them should have ended and are still there. */
  readonly surviving: number;
  /** With `reportHolders`: who holds device memory afterwards. */
  readonly memory?: HoldersReport;
}

const COMMAND_WIDTH = 160;

export function tally(processes: readonly ReclaimedProcess[]): ReclaimReport {
  const having = (...outcomes: ReclaimOutcome[]): number =>
    processes.filter((it) => outcomes.includes(it.outcome)).length;
  return {
    processes,
    ended: having('terminated', 'killed'),
    surviving: having('denied', 'failed', 'survived'),
  };
}

function commandText(argv: readonly string[]): string {
  return clip(argv.map(shellWord).join(' '), COMMAND_WIDTH);
}

function holdersLines({ holders, problems }: HoldersReport): string[] {
  const rows = holders.map(({ device, pid, usedBytes, argv }) => [
    `device ${device}`,
    String(pid),
    usedBytes === undefined ? 'size unknown' : sizeText(usedBytes),
    commandText(argv) || '(no such process here)',
  ]);
  const lines = rows.length > 0 ? ['Holding device memory:', ...table(rows, [1, 2])] : [];
  lines.push(...problems.map((problem) => `Cannot measure device memory: ${printable(problem)}`));
  return lines.length > 0 ? lines : ['No process holds device memory.'];
}

export function reportText(report: ReclaimReport, dryRun: boolean): string {
  const { processes, ended, surviving, memory } = report;
  const rows = processes.map(({ pid, outcome, reason, argv }) => [
    String(pid),
    outcome,
    [MEANINGS[outcome], reason].filter(Boolean).join(': '),
    commandText(argv),
  ]);
  const selected = `${count(processes.length, 'process', 'processes')} selected`;
  const summary = dryRun
    ? `Dry run: ${selected}, none signalled.`
    : `${selected}, ${ended} ended, ${surviving} surviving.`;
  return [...table(rows, [0]), summary, ...(memory ? holdersLines(memory) : [])].join('\n');
}
