/** What the fake and the real side each implement. Their arguments are checked copies. */
import type {
  Deadlines,
  SessionPlan,
  SessionRequest,
  SessionResult,
  SessionStopEvent,
} from './api.ts';

export type SessionOperation = 'start' | 'invoke' | 'stop';

/** A fault that one request can meet on its way through a host. faults.ts describes each. */
export type HostFault = 'failed' | 'crashes' | 'closesStdin' | 'brokenLine' | 'hangs' | 'late';

export type CheckedReply =
  { readonly text: string } | { readonly result: SessionResult } | { readonly throws: string };

/** NeMo Fabric's own. */
export const DEFAULT_DEADLINES: Deadlines = {
  startMs: 90_000,
  invokeMs: 3_600_000,
  stopMs: 10_000,
  graceMs: 2000,
};

/** The engine's end of one runtime. */
export interface Connection {
  invoke(request: SessionRequest, hostFault: HostFault | undefined): Promise<SessionResult>;
  stop(hostFault: HostFault | undefined): Promise<SessionStopEvent>;
  crash(): Promise<void>;
}

export interface SessionEngine {
  deadlines: Deadlines;
  newId(): string;
  start(id: string, plan: SessionPlan, hostFault: HostFault | undefined): Promise<Connection>;
  script(reply: CheckedReply): void;
  /** Returns false, and changes nothing, if the aliases would form a cycle. */
  alias(id: string, target: string): boolean;
  runningHosts(): number;
  close(): void | Promise<void>;
}

export function stopEvent(found: 'running' | 'stopped' | 'crashed'): SessionStopEvent {
  return {
    type: 'runtime_stop',
    alreadyStopped: found === 'stopped',
    hostCrashed: found === 'crashed',
  };
}
