/**
 * The fault model. A thread may fail to start. A worker may crash or exit before its script runs,
 * and whenever a message is posted to it or by it, in which case that message is lost.
 */
import { type FaultDeclaration, InjectedFault } from '../../backend.ts';
import type { ThreadsControls } from './api.ts';
import type { Death, StartFault } from './engine.ts';

/** What the faults need of a side. */
export interface ThreadsInternals {
  /** Injects the fault into the worker that the seam is about to start. */
  inject(fault: StartFault): void;
  victimOf(target: unknown): ((death: Death) => void) | undefined;
}

type ThreadsFault = FaultDeclaration<
  unknown[],
  never,
  ThreadsControls,
  undefined,
  ThreadsInternals
>;

/** Node's error for a thread that the system has no room for. */
export function initFailure(fault: string, errno: string): Error {
  const cause = new InjectedFault('start', fault);
  return Object.assign(new Error(`Worker initialization failure: ${errno}`, { cause }), {
    code: 'ERR_WORKER_INIT_FAILED',
  });
}

function atStart(fault: StartFault): ThreadsFault {
  return { silent: true, effect: ({ internals }) => internals.inject(fault) };
}

function atMessage(death: Death): ThreadsFault {
  return {
    silent: true,
    applies: ({ internals, args }) => internals.victimOf(args[0]) !== undefined,
    effect: ({ internals, args }) => internals.victimOf(args[0])!(death),
  };
}

export const START_FAULTS: Record<StartFault | 'refused', ThreadsFault> = {
  failed: atStart('failed'),
  crashes: atStart('crashes'),
  exits: { ...atStart('exits'), explored: false },
  // Hardly any code expects `new Worker` to throw.
  refused: { error: () => initFailure('refused', 'EAGAIN'), explored: false },
};

export const MESSAGE_FAULTS: Record<Death, ThreadsFault> = {
  crashes: atMessage('crashes'),
  // Only a script's own `process.exit` ends a worker with no error, and it may have none.
  exits: { ...atMessage('exits'), explored: false },
};
