/**
 * The transfer backend for code that runs somewhere else, such as in another language. It has the
 * same operations, checks and faults, over memory and a real NIXL that are not this process's.
 */
import { type Backend, defineBackend, type SideContext, UsageError } from '../../backend.ts';
import type { TransferApi, TransferControls } from './api.ts';
import { Status } from './codes.ts';
import { transferDeclaration, type TransferFaults } from './declaration.ts';
import type { TransferCalls, TransferEngine, TransferLevers } from './engine.ts';
import { openFake } from './fake.ts';
import type { TransferInternals } from './internals.ts';
import type { MemoryOwner } from './memory-owner.ts';
import { MemoryWatch } from './memory-watch.ts';
import type { MisuseTracker } from './misuse.ts';
import { sideOver } from './side.ts';

/** A test that needs a lever which is left out is skipped as fake only. */
export interface SuppliedEngine extends TransferCalls, Partial<TransferLevers> {
  /** What is behind it, for reports. */
  readonly description: string;
}

/** Each is called once for a rig. */
export interface TransferSupplies {
  /** `registerMem` then takes bare ranges of this owner's, packed or not, and no buffers. */
  readonly memory: (context: SideContext) => MemoryOwner;
  /** The real side. Without it, hardware mode skips the test. */
  readonly engine?: (context: SideContext) => SuppliedEngine;
  /** The code has no call to destroy an agent, as in Python, so one that is left is no leak. */
  readonly collectsAgents?: boolean;
}

function notOurs(): never {
  throw new UsageError('The memory belongs to the code under test, so the kit allocates none.');
}

/** Adds what can be done from outside, which is to follow posts and to stick a status. */
function complete(given: SuppliedEngine, context: SideContext): TransferEngine {
  const unfinished = new Set<number>();
  const stuck = new Set<number>();
  const lacks = (what: string) => (): never =>
    context.fakeOnly(`${given.description} cannot ${what}`);
  const standIns: Omit<TransferEngine, keyof TransferCalls> = {
    pin: notOurs,
    allocateVram: notOurs,
    readVram: notOurs,
    writeVram: notOurs,
    // Transfers land by themselves, so none is ever ready for the kit to land.
    inFlight: (includeHeld) => (includeHeld ? [...unfinished] : []),
    holdAll: lacks('hold a transfer'),
    hold: lacks('hold a transfer'),
    resume() {},
    land: lacks('land a transfer on request'),
    loseNotif: lacks('lose a notification'),
    stickStatus: (req) => (stuck.add(req), Status.success),
    killAgent: lacks('kill an agent'),
    restartAgent: lacks('restart an agent'),
  };
  const watched: Partial<TransferCalls> = {
    postXferReq(agent, req, notif) {
      const status = given.postXferReq(agent, req, notif);
      if (status >= 0) stuck.delete(req);
      if (status === Status.inProgress) unfinished.add(req);
      return status;
    },
    getXferStatus(agent, req) {
      const status = stuck.has(req) ? Status.backend : given.getXferStatus(agent, req);
      if (status !== Status.inProgress) unfinished.delete(req);
      return status;
    },
    releaseXferReq(agent, req) {
      const status = given.releaseXferReq(agent, req);
      if (status === Status.success) unfinished.delete(req);
      return status;
    },
  };
  // The engine may be an instance of a class, whose methods need their own receiver.
  return new Proxy(standIns as TransferEngine, {
    get(_, name): unknown {
      const member: unknown = Reflect.get(watched, name) ?? Reflect.get(given, name);
      return typeof member === 'function' ? member.bind(given) : Reflect.get(standIns, name);
    },
  });
}

export function transferBackendOver({
  memory,
  engine,
  collectsAgents = false,
}: TransferSupplies): Backend<TransferApi, TransferFaults, TransferControls> {
  return defineBackend<
    TransferApi,
    TransferFaults,
    TransferControls,
    MisuseTracker,
    TransferInternals
  >({
    ...transferDeclaration,
    handles: { ...transferDeclaration.handles, agent: { collected: collectsAgents } },
    fake: (context) => openFake(context, memory(context)),
    real(context) {
      const given = engine?.(context) ?? context.fakeOnly('transfer was given no real side');
      return sideOver(complete(given, context), context, {
        description: `transfer: ${given.description}`,
        memory: new MemoryWatch(memory(context)),
        claimDevice: notOurs,
      });
    },
  });
}
