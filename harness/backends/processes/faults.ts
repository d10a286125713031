/**
 * The fault model. On entry to any call a process may exit, and its pid may be reissued, even
 * within the same tick of the clock. A signal may be refused, and descriptors or pids may run out.
 */
import { type CallContext, type FaultDeclaration, InjectedFault } from '../../backend.ts';
import type { ProcessesControls } from './api.ts';
import { Errno } from './codes.ts';
import type { DecoyRecord } from './decoy-table.ts';
import { ProcessError } from './error.ts';
import type { ProcessesInternals } from './internals.ts';

type ProcessesCall = CallContext<unknown[], ProcessesControls, undefined, ProcessesInternals>;
type ProcessesFault = FaultDeclaration<
  unknown[],
  never,
  ProcessesControls,
  undefined,
  ProcessesInternals
>;

/** Finds the process that a call names. */
export type TargetFinder = (call: ProcessesCall) => DecoyRecord | undefined;

export const BY_PID: TargetFinder = ({ internals, args }) =>
  internals.decoys.byPid(Math.abs(args[0] as number));
export const BY_HANDLE: TargetFinder = ({ internals, args }) =>
  internals.referents.get(args[0] as number);

export type Recycling = 'recycled' | 'recycledInSameTick';

/** Without a `findTarget`, the call names no process. */
export function recyclings(
  op: string,
  findTarget?: TargetFinder,
): Record<Recycling, ProcessesFault> {
  const recycling = (sameTick: boolean): ProcessesFault => ({
    silent: true,
    applies: (call) => call.internals.reuse.canStrike(op, findTarget?.(call)),
    effect(call) {
      const { internals } = call;
      internals.reuse.strike(op, findTarget?.(call), sameTick);
      internals.settle();
    },
  });
  return {
    recycled: recycling(false),
    recycledInSameTick: { ...recycling(true), explored: false, fakeOnly: true },
  };
}

/** What the process that a call names can do to that call. */
export function races(
  op: string,
  findTarget: TargetFinder,
): Record<Recycling | 'exited', ProcessesFault> {
  return {
    ...recyclings(op, findTarget),
    exited: {
      silent: true,
      applies(call) {
        const record = findTarget(call);
        return !!record && call.internals.reuse.isFairGame(record) && !record.hasExited;
      },
      effect(call) {
        const { internals } = call;
        internals.reuse.end(findTarget(call)!);
        internals.settle();
      },
    },
  };
}

/** Code under test gets the error that it would get from Linux. */
export function failing(op: string, fault: string, code: keyof typeof Errno): { error(): Error } {
  return {
    error: () => new ProcessError(op, Errno[code], { cause: new InjectedFault(op, fault) }),
  };
}
