/**
 * The fault model. Any call that allocates or sends can fail. A release can be refused, which NIXL
 * documents though no backend of its own does it yet. After a post the transfer can fail part-way
 * or never end, its peer can die or restart, and its notification can be lost.
 */
import { type CallContext, type FaultDeclaration, InjectedFault } from '../../backend.ts';
import type { TransferControls, XferAgent, XferNotifOptions, XferReq } from './api.ts';
import { Status } from './codes.ts';
import { TransferError } from './error.ts';
import type { TransferInternals } from './internals.ts';
import type { MisuseTracker } from './misuse.ts';

type RequestArgs = [agent: XferAgent, req: XferReq, options?: XferNotifOptions | undefined];
type RequestCall = CallContext<RequestArgs, TransferControls, MisuseTracker, TransferInternals>;
type RequestFault = FaultDeclaration<
  RequestArgs,
  never,
  TransferControls,
  MisuseTracker,
  TransferInternals
>;

interface AnyCall {
  readonly args: readonly unknown[];
  readonly state: MisuseTracker;
  readonly internals: TransferInternals;
}

interface Throwing {
  error(): TransferError;
  effect(call: AnyCall): void;
}

/** Tells the strict checks that a call has failed, by itself or by a fault, and whom it was to reach. */
export function noteFailure(op: string, { args, state, internals }: AnyCall): void {
  if (state.strict === undefined) return;
  const [agent, subject] = args as [number, never];
  if (op === 'postXferReq') state.strict.failed(agent, state.targetOf(agent, subject));
  else if (op === 'genNotif') state.strict.failed(agent, state.linkTo(agent, subject)?.target);
  else if (op === 'loadRemoteMD') state.strict.failed(agent, state.authorOf(subject));
  else if (op !== 'createXferReq') state.strict.failed();
  else
    state.strict.notCreated(
      agent,
      internals.listOf(args[2]),
      internals.listOf(args[3]),
      state.linkTo(agent, args[4] as string),
    );
}

/** Code under test gets the error that it would get from NIXL. */
function throwing(op: string, fault: string, leaves?: 'live'): Throwing {
  return {
    effect: (call) => noteFailure(op, call),
    error() {
      const cause = new InjectedFault(op, fault, leaves);
      return new TransferError(op, Status.backend, `injected fault "${fault}"`, { cause });
    },
  };
}

export function failing(op: string): { failed: Throwing } {
  return { failed: throwing(op, 'failed') };
}

/** A release that does not happen. Nothing obliges a caller to survive it, so it is opt-in. */
export function refusal(
  op: string,
  fault = 'refused',
): Throwing & { when: 'before'; explored: false } {
  return { ...throwing(op, fault, 'live'), when: 'before', explored: false };
}

/** Whether the post starts a transfer to another agent. One to self ends inside the call. */
function departs({ args: [agent, req], state, controls }: RequestCall): boolean {
  return state.targetOf(agent, req) !== undefined && !controls.inFlight().includes(req);
}

/** A transfer to a file flies too, but has no peer. */
function flies(call: RequestCall): boolean {
  const {
    args: [agent, req],
    state,
    controls,
  } = call;
  const isToFile = state.listsOf(agent, req)[1]?.memType === 'FILE';
  return isToFile ? !controls.inFlight().includes(req) : departs(call);
}

/** A fault that strikes once the post has returned "in progress". */
function inFlight(
  applies: (call: RequestCall) => boolean,
  effect: (call: RequestCall, target: XferAgent) => void,
): RequestFault {
  return {
    silent: true,
    when: 'after',
    applies,
    effect(call) {
      const {
        args: [agent, req],
        state,
        controls,
      } = call;
      if (controls.inFlight().includes(req)) effect(call, state.targetOf(agent, req) as XferAgent);
    },
  };
}

export const POST_FAULTS = {
  ...failing('postXferReq'),
  partial: {
    ...inFlight(flies, ({ args, controls }) => controls.failTransfer(args[1])),
    fakeOnly: true,
  },
  stalls: {
    ...inFlight(flies, ({ args, controls }) => controls.holdTransfer(args[1])),
    explored: false,
  },
  peerDies: {
    ...inFlight(departs, ({ controls }, target) => controls.killAgent(target)),
    explored: false,
  },
  peerRestarts: {
    ...inFlight(departs, ({ controls }, target) => controls.restartAgent(target)),
    explored: false,
  },
  notifLost: {
    silent: true,
    explored: false,
    applies: ({ args: [agent, req, options], state }) =>
      (options?.notif !== undefined || state.notifies(agent, req)) && !state.isActive(agent, req),
    effect: ({ args, controls }) => controls.loseNotif(args[1]),
  },
} satisfies Record<string, RequestFault>;

export const RELEASE_FAULTS = {
  refused: refusal('releaseXferReq'),
  stuck: {
    ...refusal('releaseXferReq', 'stuck'),
    effect(call) {
      noteFailure('releaseXferReq', call);
      call.controls.stickStatus(call.args[1]);
    },
  },
} satisfies Record<string, RequestFault>;
