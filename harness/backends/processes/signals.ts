import { inspect } from 'node:util';
import type { ExitStatus, Signal } from './api.ts';

/** Linux's, from 1. Node's table is that of the system it runs on. */
const NAMES = (
  'HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP ' +
  'TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS'
)
  .split(' ')
  .map((name) => `SIG${name}`);
const ALIASES: Readonly<Record<string, string>> = { SIGIOT: 'SIGABRT', SIGPOLL: 'SIGIO' };

export const SIGKILL = 9;
export const SIGTERM = 15;

/** HUP, INT, QUIT, KILL and TERM. Other signals end a process by default, but are sent for more. */
export function isMeantToEnd(number: number): boolean {
  return (number >= 1 && number <= 3) || number === SIGKILL || number === SIGTERM;
}

export function signalName(number: number): string {
  return NAMES[number - 1] ?? `SIG${number}`;
}

/** Any int is passed on, since which error a bad one gets depends on the target. */
export function signalNumber(where: string, signal: Signal = SIGTERM): number {
  if (typeof signal === 'number' && (signal | 0) === signal) return signal;
  const index = NAMES.indexOf(ALIASES[signal] ?? (signal as string));
  if (index >= 0) return index + 1;
  throw new TypeError(
    `${where}: ${inspect(signal)} is no signal. Give a number or a name such as 'SIGTERM'.`,
  );
}

/** From a status as `waitpid` gives it. */
export function exitStatusOf(status: number): ExitStatus {
  const signal = status & 0x7f;
  return signal === 0
    ? { code: (status >> 8) & 0xff, signal: null }
    : { code: null, signal: signalName(signal) };
}
