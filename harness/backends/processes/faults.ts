/**
 * The fault model. On entry to any call a process may exit, and its pid may be reissued, even
 * within the same tick of the clock. A signal may be refused, and descriptors or pids may run out.
 */
import type { CallContext, FaultDeclaration } from '../../core/declaration.ts';
import { InjectedFault } from '../../core/errors.ts';
import type { ProcessesControls } from './api.ts';
import { Errno, ProcessError } from './error.ts';
import type { Member } from './roster.ts';
import { stageOf } from './side.ts';

type Call = CallContext<unknown[], ProcessesControls, undefined>;
type Fault = FaultDeclaration<unknown[], never, ProcessesControls, undefined>;

/** Finds the process that a call names. */
export type Naming = (call: Call) => Member | undefined;

export const BY_PID: Naming = ({ controls, args }) =>
  stageOf(controls).roster.byPid(Math.abs(args[0] as number));
export const BY_HANDLE: Naming = ({ controls, args }) =>
  stageOf(controls).referents.get(args[0] as number);

export type Recycling = 'recycled' | 'recycledInSameTick';

/** Without a `naming`, the call names no process. */
export function recyclings(op: string, naming?: Naming): Record<Recycling, Fault> {
  const recycling = (sameTick: boolean): Fault => ({
    silent: true,
    applies: (call) => stageOf(call.controls).reuse.canStrike(op, naming?.(call)),
    effect(call) {
      const stage = stageOf(call.controls);
      stage.reuse.strike(op, naming?.(call), sameTick);
      stage.settle();
    },
  });
  return {
    recycled: recycling(false),
    recycledInSameTick: { ...recycling(true), explored: false, fakeOnly: true },
  };
}

/** What the process that a call names can do to that call. */
export function races(op: string, naming: Naming): Record<Recycling | 'exited', Fault> {
  return {
    ...recyclings(op, naming),
    exited: {
      silent: true,
      applies(call) {
        const member = naming(call);
        return !!member && stageOf(call.controls).reuse.isFairGame(member) && !member.hasExited;
      },
      effect(call) {
        const stage = stageOf(call.controls);
        stage.kernel.exit(naming(call)!.id, 0);
        stage.settle();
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
