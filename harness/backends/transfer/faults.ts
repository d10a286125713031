/**
 * The fault model. Any call that allocates or sends can fail. A release can be refused, which NIXL
 * documents though no backend of its own does it yet. After a post the transfer can fail part-way
 * or never end, its peer can die or restart, and its notification can be lost.
 */
import type { CallContext, FaultDeclaration } from '../../core/declaration.ts';
import { InjectedFault } from '../../core/errors.ts';
import type { TransferControls, XferAgent, XferReq } from './api.ts';
import { TransferError } from './error.ts';
import type { Rules } from './rules.ts';
import { Status } from './status.ts';

type RequestArgs = [agent: XferAgent, req: XferReq];
type RequestCall = CallContext<RequestArgs, TransferControls, Rules>;
type RequestFault = FaultDeclaration<RequestArgs, never, TransferControls, Rules>;

/** Code under test gets the error that it would get from NIXL. */
function throwing(op: string, fault: string, leaves?: 'live'): { error(): TransferError } {
  return {
    error() {
      const cause = new InjectedFault(op, fault, leaves);
      return new TransferError(op, Status.backend, `injected fault "${fault}"`, { cause });
    },
  };
}

export function failing(op: string): { failed: { error(): TransferError } } {
  return { failed: throwing(op, 'failed') };
}

/** A release that does not happen. Nothing obliges a caller to survive it, so it is opt-in. */
export function refusal(
  op: string,
  fault = 'refused',
): { error(): TransferError; when: 'before'; explored: false } {
  return { ...throwing(op, fault, 'live'), when: 'before', explored: false };
}

/** Whether the post starts a transfer to another agent. One to self ends inside the call. */
function departs({ args, state, controls }: RequestCall): boolean {
  return state.targetOf(...args) !== undefined && !controls.inFlight().includes(args[1]);
}

/** A fault that strikes once the post has returned "in progress". */
function inFlight(effect: (call: RequestCall, target: XferAgent) => void): RequestFault {
  return {
    silent: true,
    when: 'after',
    applies: departs,
    effect(call) {
      const { args, state, controls } = call;
      if (controls.inFlight().includes(args[1])) effect(call, state.targetOf(...args) as XferAgent);
    },
  };
}

export const POST_FAULTS = {
  ...failing('postXferReq'),
  partial: {
    ...inFlight(({ args, controls }) => controls.failTransfer(args[1])),
    fakeOnly: true,
  },
  stalls: {
    ...inFlight(({ args, controls }) => controls.holdTransfer(args[1])),
    explored: false,
  },
  peerDies: {
    ...inFlight(({ controls }, target) => controls.killAgent(target)),
    explored: false,
  },
  peerRestarts: {
    ...inFlight(({ controls }, target) => controls.restartAgent(target)),
    explored: false,
  },
  notifLost: {
    silent: true,
    explored: false,
    applies: ({ args, state }) => state.notifies(...args) && !state.isActive(...args),
    effect: ({ args, controls }) => controls.loseNotif(args[1]),
  },
} satisfies Record<string, RequestFault>;

export const RELEASE_FAULTS = {
  refused: refusal('releaseXferReq'),
  stuck: {
    ...refusal('releaseXferReq', 'stuck'),
    effect: ({ args, controls }) => controls.stickStatus(args[1]),
  },
} satisfies Record<string, RequestFault>;
