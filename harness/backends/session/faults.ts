/**
 * The fault model. Any request can meet a fault in its host, and the caller then gets whatever
 * the client makes of that. Besides, a turn can end in a failed result, and a stop can be refused.
 */
import {
  type CallContext,
  type FaultDeclaration,
  InjectedFault,
  UsageError,
} from '../../backend.ts';
import type { SessionControls, SessionResult, SessionRuntime } from './api.ts';
import type { HostFault, SessionOperation } from './engine.ts';
import { SessionError } from './error.ts';
import type { SessionInternals } from './side.ts';

/** The calls that their side has answered. */
export type Answered = WeakSet<object>;

type SessionCall = CallContext<unknown[], SessionControls, Answered, SessionInternals>;
type SessionFault<Result = never> = FaultDeclaration<
  unknown[],
  Result,
  SessionControls,
  Answered,
  SessionInternals
>;

/** A fault in the host cannot affect a call that no host will hear, so it is passed over. */
function reachesHost({ args, internals }: SessionCall): boolean {
  return !internals.isEnding(args[0] as SessionRuntime);
}

export function hostFaultsOf(op: SessionOperation): Record<HostFault, SessionFault> {
  const fault = (hostFault: HostFault, explored: boolean): SessionFault => ({
    silent: true,
    explored,
    applies: op === 'start' ? undefined : reachesHost,
    effect(call) {
      if (!call.state.has(call)) return call.internals.inject(hostFault);
      throw new UsageError(
        `${op}:${hostFault} happens inside the host, so \`when: 'after'\` does not apply. ` +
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

export const FAILED_RESULT: SessionFault<SessionResult> = {
  applies: reachesHost,
  returns: () => ({
    status: 'failed',
    output: null,
    error: { code: 'injected_fault', message: 'injected fault "failedResult"', retryable: false },
  }),
};

export const REFUSED_STOP: SessionFault = {
  leaves: 'live',
  applies: reachesHost,
  error() {
    const failure = { code: 'stop_refused', reason: 'injected fault "refused"', retryable: true };
    return new SessionError('stop', failure, '', {
      cause: new InjectedFault('stop', 'refused', 'live'),
    });
  },
};
