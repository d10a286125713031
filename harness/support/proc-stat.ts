/** The line in /proc/PID/stat, as proc(5) defines it. */

/** Where each field stands, counted from 1. */
export const STAT_POSITIONS = { state: 3, ppid: 4, pgid: 5, sid: 6, threads: 20, startTicks: 22 };

export interface StatLine {
  readonly pid: number;
  readonly comm: string;
  readonly state: string;
  readonly ppid: number;
  readonly pgid: number;
  readonly sid: number;
  readonly threads: number;
  readonly startTicks: number;
}

export function parseStat(text: string): StatLine {
  // `comm` may hold anything, a parenthesis too, so the fields are counted from the last of those.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const field = (name: keyof typeof STAT_POSITIONS): string =>
    fields[STAT_POSITIONS[name] - STAT_POSITIONS.state] ?? '';
  return {
    pid: Number.parseInt(text, 10),
    comm: text.slice(text.indexOf('(') + 1, text.lastIndexOf(')')),
    state: field('state'),
    ppid: Number(field('ppid')),
    pgid: Number(field('pgid')),
    sid: Number(field('sid')),
    threads: Number(field('threads')),
    startTicks: Number(field('startTicks')),
  };
}
