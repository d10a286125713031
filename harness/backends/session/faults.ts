/**
 * The fault model. Any request can meet a mishap in its host, and the caller then gets whatever
 * the client makes of that. Besides, a turn can end in a failed result, and a stop can be refused.
 */
import type { CallContext, FaultDeclaration } from '../../core/declaration.ts';
import { InjectedFault, UsageError } from '../../core/errors.ts';
import type { SessionResult, SessionRuntime } from './api.ts';
import type { Mishap, Operation } from './driver.ts';
import { SessionError } from './error.ts';
import { type AllControls, FOR_FAULTS } from './side.ts';

/** The calls that their side has answered. */
export type Answered = WeakSet<object>;

type Call = CallContext<unknown[], AllControls, Answered>;
type Fault<Result = never> = FaultDeclaration<unknown[], Result, AllControls, Answered>;

/** Nothing can befall a call that no host will hear, so it is passed over. */
function reachesHost({ args, controls }: Call): boolean {
  return !controls[FOR_FAULTS].isDoomed(args[0] as SessionRuntime);
}

export function mishapsOf(op: Operation): Record<Mishap, Fault> {
  const fault = (mishap: Mishap, explored: boolean): Fault => ({
    silent: true,
    explored,
    applies: op === 'start' ? undefined : reachesHost,
    effect(call) {
      if (!call.state.has(call)) return call.controls[FOR_FAULTS].strike(mishap);
      throw new UsageError(
        `${op}:${mishap} happens inside the host, so \`when: 'after'\` does not apply. ` +
          'For a call that takes effect and then fails, use the fault brokenLine or late.',
      );
    },
  });
  return {
    /** The adapter throws. */
    failed: fault('failed', true),
    /** The host dies before it reads the request. */
    crashes: fault('crashes', true),
    /** The pipe breaks, and the host lives on until it is killed. */
    closesStdin: fault('closesStdin', true),
    /** The request takes effect, and its reply is cut short. */
    brokenLine: fault('brokenLine', true),
    /** The host neither replies nor exits. */
    hangs: fault('hangs', false),
    /** The request takes effect, and its reply comes after the deadline. */
    late: fault('late', false),
  };
}

export const FAILED_RESULT: Fault<SessionResult> = {
  applies: reachesHost,
  returns: () => ({
    status: 'failed',
    output: null,
    error: { code: 'injected_fault', message: 'injected fault "failedResult"', retryable: false },
  }),
};

export const REFUSED_STOP: Fault = {
  leaves: 'live',
  applies: reachesHost,
  error() {
    const trouble = { code: 'stop_refused', reason: 'injected fault "refused"', retryable: true };
    return new SessionError('stop', trouble, '', {
      cause: new InjectedFault('stop', 'refused', 'live'),
    });
  },
};
