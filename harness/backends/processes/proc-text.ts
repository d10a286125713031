/** The text of the files in /proc, as proc(5) defines it. */
import { parseStat, STAT_POSITIONS } from '../../backend.ts';
import type { ProcessStat } from './api.ts';

const STAT_FIELDS = 52;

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

export { parseStat };

/** The fields that a `ProcessStat` lacks are 0. */
export function statText(stat: ProcessStat): string {
  const fields = Array.from<string | number>({ length: STAT_FIELDS }).fill(0);
  fields[0] = stat.pid;
  fields[1] = `(${stat.comm})`;
  for (const name of ['state', 'ppid', 'pgid', 'sid', 'threads', 'startTicks'] as const) {
    fields[STAT_POSITIONS[name] - 1] = stat[name];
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
