import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import { type Patches, UsageError } from '../../../backend.ts';
import type { ProcessesApi, Signal } from '../api.ts';
import { ProcessError } from '../error.ts';
import { interception } from './current.ts';

type RawKill = (pid: number | string, signal: number) => number;

type SystemErrors = ReadonlyMap<number, readonly [code: string, reason: string]>;

/** libuv's numbers. On Windows they are its own, and not the negated ones of `os.constants`. */
export const SYSTEM_ERRORS: SystemErrors = getSystemErrorMap();

/** The errno as libuv numbers it on this system. Any other error is thrown on. */
export function uvErrno(error: unknown, errors: SystemErrors = SYSTEM_ERRORS): number {
  if (!(error instanceof ProcessError)) throw error;
  for (const [errno, [code]] of errors) if (code === error.code) return errno;
  return error.errno;
}

/** Node has turned the name into this system's number, which need not be Linux's. */
export function linuxSignal(number: number, signals: object = constants.signals): Signal {
  const name = Object.entries(signals).find(([, it]) => it === number)?.[0];
  return (name as NodeJS.Signals | undefined) ?? number;
}

/** As libuv's kill: 0, or an errno. */
export function rawKill(api: ProcessesApi, pid: number, signal: number): number {
  try {
    if (interception.current?.forking.forks?.catches(pid, signal)) return 0;
    api.kill(pid, process.platform === 'linux' ? signal : linuxSignal(signal));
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
