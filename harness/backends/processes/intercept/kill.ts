import { constants } from 'node:os';
import { UsageError } from '../../../core/errors.ts';
import type { Patches } from '../../../core/patches.ts';
import type { ProcessesApi, Signal } from '../api.ts';
import { ProcessError } from '../error.ts';
import { interception } from './current.ts';

type RawKill = (pid: number | string, signal: number) => number;

/** The errno as libuv numbers it on this system. Any other error is thrown on. */
export function uvErrno(error: unknown): number {
  if (!(error instanceof ProcessError)) throw error;
  return -constants.errno[error.code as keyof typeof constants.errno];
}

/** Node has turned the name into this system's number, which need not be Linux's. */
function linuxSignal(number: number): Signal {
  if (process.platform === 'linux') return number;
  const names = Object.keys(constants.signals) as NodeJS.Signals[];
  return names.find((name) => constants.signals[name] === number) ?? number;
}

/** As libuv's kill: 0, or an errno. */
export function rawKill(api: ProcessesApi, pid: number, signal: number): number {
  try {
    api.kill(pid, linuxSignal(signal));
    return 0;
  } catch (error) {
    return uvErrno(error);
  }
}

/** `process.kill` checks its arguments and calls `_kill`, so a saved copy of it is covered too. */
export function patchKill(patches: Patches): void {
  const target = process as unknown as { _kill: RawKill };
  if (typeof Reflect.get(target, '_kill') !== 'function') {
    throw new UsageError(
      `intercept() cannot stand behind process.kill on Node ${process.version}.`,
    );
  }
  patches.replace(target, '_kill', (original): RawKill => (pid, signal) => {
    const { current } = interception;
    return current ? rawKill(current.api, Number(pid), signal) : original(pid, signal);
  });
}
