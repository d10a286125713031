/** Builds the API and the controls over either driver. */
import { UsageError } from '../../core/errors.ts';
import { defineSide, type Side } from '../../core/side.ts';
import type { SessionApi, SessionControls, SessionRuntime } from './api.ts';
import { checkId, checkPlan, checkReply, checkRequest, mergeDeadlines } from './arguments.ts';
import type { Connection, Driver, Mishap } from './driver.ts';

/** The key of the levers that only the faults use. A stand-in does not show a symbol's. */
export const FOR_FAULTS: unique symbol = Symbol('stuntrig.sessions.faults');

export interface AllControls extends SessionControls {
  readonly [FOR_FAULTS]: {
    /** The mishap befalls the call that the seam is about to make. */
    strike(mishap: Mishap): void;
    /** Whether an earlier call, be it still queued, or a control ends the runtime's host. */
    isDoomed(runtime: SessionRuntime): boolean;
  };
}

export type SessionSide = Side<SessionApi, AllControls>;

export function sideOver(driver: Driver, description: string): SessionSide {
  const connections = new WeakMap<SessionRuntime, Connection>();
  const doomed = new WeakSet<SessionRuntime>();
  let struck: Mishap | undefined;

  const takeMishap = (): Mishap | undefined => {
    const mishap = struck;
    struck = undefined;
    return mishap;
  };
  const connectionOf = (runtime: SessionRuntime): Connection => {
    const connection = connections.get(runtime);
    if (connection !== undefined) return connection;
    throw new UsageError('That is no runtime that this rig has started.');
  };

  const api: SessionApi = {
    async start(given) {
      const mishap = takeMishap();
      const plan = checkPlan(given);
      const runtime = Object.freeze({ id: plan.runtimeId ?? driver.newId(), plan });
      connections.set(runtime, await driver.start(runtime.id, plan, mishap));
      return runtime;
    },
    async invoke(runtime, request) {
      const mishap = takeMishap();
      const checked = checkRequest(request);
      if (mishap !== undefined && mishap !== 'failed') doomed.add(runtime);
      return await connectionOf(runtime).invoke(checked, mishap);
    },
    async stop(runtime) {
      const mishap = takeMishap();
      doomed.add(runtime);
      return [await connectionOf(runtime).stop(mishap)];
    },
  };

  const controls: AllControls = {
    script(...replies) {
      for (const reply of replies.map(checkReply)) driver.script(reply);
    },
    alias(id, target) {
      if (driver.alias(checkId(id), checkId(target))) return;
      throw new UsageError(`${JSON.stringify(id)} would become an alias of itself.`);
    },
    setDeadlines(changes) {
      driver.deadlines = mergeDeadlines(driver.deadlines, changes);
    },
    crashHost(runtime) {
      const crashing = connectionOf(runtime).crash();
      doomed.add(runtime);
      return crashing;
    },
    runningHosts: () => driver.runningHosts(),
    [FOR_FAULTS]: {
      strike: (mishap) => void (struck = mishap),
      isDoomed: (runtime) => doomed.has(runtime),
    },
  };
  return defineSide({ api, controls, description, close: () => driver.close() });
}
