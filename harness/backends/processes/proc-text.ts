/** The text of the files in /proc, as proc(5) defines it. */
import type { ProcessStat } from './api.ts';

const STAT_FIELDS = 52;
/** Positions in `stat`, counted from 1. */
const Field = { state: 3, ppid: 4, pgid: 5, sid: 6, threads: 20, startTicks: 22 };

const STATE_WORDS: Readonly<Record<string, string>> = {
  R: 'running',
  S: 'sleeping',
  D: 'disk sleep',
  T: 'stopped',
  Z: 'zombie',
};

/** A process that has retitled itself may leave out the last NUL. */
export function parseCmdline(text: string): string[] {
  return text === '' ? [] : text.replace(/\0$/, '').split('\0');
}

export function cmdlineText(argv: readonly string[]): string {
  return argv.map((argument) => `${argument}\0`).join('');
}

export function parseStat(text: string): ProcessStat {
  // `comm` may hold anything, a parenthesis too, so the fields are counted from the last of those.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const field = (position: number): string => fields[position - Field.state] ?? '';
  return {
    pid: Number.parseInt(text, 10),
    comm: text.slice(text.indexOf('(') + 1, text.lastIndexOf(')')),
    state: field(Field.state),
    ppid: Number(field(Field.ppid)),
    pgid: Number(field(Field.pgid)),
    sid: Number(field(Field.sid)),
    threads: Number(field(Field.threads)),
    startTicks: Number(field(Field.startTicks)),
  };
}

/** The fields that a `ProcessStat` lacks are 0. */
export function statText(stat: ProcessStat): string {
  const fields = Array.from<string | number>({ length: STAT_FIELDS }).fill(0);
  fields[0] = stat.pid;
  fields[1] = `(${stat.comm})`;
  for (const name of ['state', 'ppid', 'pgid', 'sid', 'threads', 'startTicks'] as const) {
    fields[Field[name] - 1] = stat[name];
  }
  return `${fields.join(' ')}\n`;
}

/** The lines of `status` that tell who a process is. */
export function statusText(stat: ProcessStat, uid: number): string {
  const lines = {
    Name: stat.comm.replaceAll('\\', '\\\\').replaceAll('\n', '\\n'),
    State: `${stat.state} (${STATE_WORDS[stat.state]})`,
    Tgid: stat.pid,
    Pid: stat.pid,
    PPid: stat.ppid,
    Uid: [uid, uid, uid, uid].join('\t'),
    NSpgid: stat.pgid,
    NSsid: stat.sid,
    Threads: stat.threads,
  };
  return Object.entries(lines)
    .map(([name, value]) => `${name}:\t${value}\n`)
    .join('');
}
