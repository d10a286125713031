/**
 * Node times a child's `timeout` option with a `setTimeout` that it saved at its own start, which
 * no virtual clock reaches. On such a clock the option is taken away from Node, and timed here.
 */
// oxlint-disable no-underscore-dangle -- these are Node's names
import { createHook } from 'node:async_hooks';
import type { ChildProcess } from 'node:child_process';
import { interceptedResources, realClearTimeout, virtualTime } from '../../../backend.ts';

export interface TimeoutOptions {
  timeout?: number | undefined;
  readonly killSignal?: NodeJS.Signals | number | undefined;
}

/** An invalid one is left for Node to refuse. */
function isTimedHere({ timeout = 0 }: TimeoutOptions): boolean {
  return Number.isInteger(timeout) && timeout > 0 && virtualTime() !== undefined;
}

/** Node's `spawn` reads the option from this same object once the child has started. */
export function timeSpawn(child: ChildProcess, options: TimeoutOptions): void {
  if (!isTimedHere(options)) return;
  const timer = setTimeout(() => child.kill(options.killSignal), options.timeout);
  child.once('exit', () => clearTimeout(timer));
  options.timeout = 0;
}

/** A timer of Node's own. */
interface RealTimer extends NodeJS.Timeout {
  readonly _idleTimeout: number;
  readonly _onTimeout: () => void;
}

const TIMER_RESOURCE = 'Timeout';

/**
 * `execFile` is behind `exec`, their promise forms and every saved copy. It keeps the option to
 * itself, and sets its timer between the spawn and its listening for `close`. That timer is moved.
 */
export function timeExecFile(child: ChildProcess): void {
  if (virtualTime() === undefined || !isInExecFile()) return;
  let real: RealTimer | undefined;
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === TIMER_RESOURCE) real ??= resource as RealTimer;
    },
  }).enable();
  function move(event?: string): void {
    if (
      (event !== undefined && event !== 'close') ||
      !child.listeners('newListener').includes(move)
    )
      return;
    child.off('newListener', move);
    hook.disable();
    interceptedResources.delete(TIMER_RESOURCE);
    if (real === undefined) return;
    const timer = setTimeout(real._onTimeout, real._idleTimeout);
    realClearTimeout(real);
    child.once('close', () => clearTimeout(timer));
  }
  interceptedResources.add(TIMER_RESOURCE);
  child.on('newListener', move);
  // In case `execFile` throws first.
  void Promise.resolve(undefined).then(move);
}

function isInExecFile(): boolean {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 8;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = limit;
  return /execFile\b.*\(node:child_process:/.test(stack);
}
