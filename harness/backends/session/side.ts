/** Builds the API and the controls over either engine. */
import { defineSide, type Side, UsageError } from '../../backend.ts';
import type { SessionApi, SessionControls, SessionRuntime } from './api.ts';
import { checkId, checkPlan, checkReply, checkRequest, mergeDeadlines } from './arguments.ts';
import type { Connection, HostFault, SessionEngine } from './engine.ts';

/** What the faults need of a side. */
export interface SessionInternals {
  /** Injects the fault into the call that the seam is about to make. */
  inject(hostFault: HostFault): void;
  /** Whether an earlier call, even one still queued, or a control ends the runtime's host. */
  isEnding(runtime: SessionRuntime): boolean;
}

export type SessionSide = Side<SessionApi, SessionControls, SessionInternals>;

export function sideOver(engine: SessionEngine, description: string): SessionSide {
  const connections = new WeakMap<SessionRuntime, Connection>();
  const ending = new WeakSet<SessionRuntime>();
  let injected: HostFault | undefined;

  const takeHostFault = (): HostFault | undefined => {
    const hostFault = injected;
    injected = undefined;
    return hostFault;
  };
  const connectionOf = (runtime: SessionRuntime): Connection => {
    const connection = connections.get(runtime);
    if (connection !== undefined) return connection;
    throw new UsageError('That is no runtime that this rig has started.');
  };

  const api: SessionApi = {
    async start(given) {
      const hostFault = takeHostFault();
      const plan = checkPlan(given);
      const runtime = Object.freeze({ id: plan.runtimeId ?? engine.newId(), plan });
      connections.set(runtime, await engine.start(runtime.id, plan, hostFault));
      return runtime;
    },
    async invoke(runtime, request) {
      const hostFault = takeHostFault();
      const checked = checkRequest(request);
      if (hostFault !== undefined && hostFault !== 'failed') ending.add(runtime);
      return await connectionOf(runtime).invoke(checked, hostFault);
    },
    async stop(runtime) {
      const hostFault = takeHostFault();
      ending.add(runtime);
      return [await connectionOf(runtime).stop(hostFault)];
    },
  };

  const controls: SessionControls = {
    script(...replies) {
      for (const reply of replies.map(checkReply)) engine.script(reply);
    },
    alias(id, target) {
      if (engine.alias(checkId(id), checkId(target))) return;
      throw new UsageError(`${JSON.stringify(id)} would become an alias of itself.`);
    },
    setDeadlines(changes) {
      engine.deadlines = mergeDeadlines(engine.deadlines, changes);
    },
    crashHost(runtime) {
      const crashing = connectionOf(runtime).crash();
      ending.add(runtime);
      return crashing;
    },
    runningHosts: () => engine.runningHosts(),
  };
  const internals: SessionInternals = {
    inject: (hostFault) => void (injected = hostFault),
    isEnding: (runtime) => ending.has(runtime),
  };
  return defineSide({ api, controls, internals, description, close: () => engine.close() });
}
