/** The session backend's types. docs/backends/sessions.md is their manual. */

type JsonObject = Readonly<Record<string, unknown>>;

/** What a runtime is started from. */
export interface SessionPlan {
  readonly agentName: string;
  /** Resumes that id's history, or that of the id which it is an alias of. Default: a new id. */
  readonly runtimeId?: string | undefined;
  /** NeMo Fabric's `AgentConfig`. The fake ignores it. */
  readonly config?: JsonObject | undefined;
  /** Where the adapter keeps its files. Default: a folder that lasts as long as the rig. */
  readonly baseDir?: string | undefined;
  /**
   * The host, as a shell command line or as a program and its arguments. The fake ignores it.
   * Default: `STUNTRIG_SESSION_HOST`.
   */
  readonly command?: string | readonly string[] | undefined;
}

/** A handle. It is frozen, and a copy of it, with this plan or another, is refused. */
export interface SessionRuntime {
  readonly id: string;
  readonly plan: SessionPlan;
}

export interface SessionRequest {
  /** Any JSON value. */
  readonly input: unknown;
  readonly context?: JsonObject | undefined;
  readonly extensions?: JsonObject | undefined;
}

export interface AdapterFailure {
  readonly code: string;
  readonly message: string;
  readonly retryable?: boolean;
}

/** NeMo Fabric's `AgentRunResult`. A failure that the adapter reports is one of these too. */
export interface SessionResult {
  readonly status: 'succeeded' | 'failed' | 'cancelled';
  /** From the fake: `{ response, messages }`, where `messages` is the whole history. */
  readonly output: unknown;
  readonly error?: AdapterFailure | null;
  readonly usage?: JsonObject | null;
  readonly artifacts?: readonly JsonObject[];
  readonly extensions?: JsonObject;
}

export interface SessionStopEvent {
  readonly type: 'runtime_stop';
  /** An earlier stop, or an eviction, had ended the runtime. */
  readonly alreadyStopped: boolean;
  readonly hostCrashed: boolean;
}

/** Each rejects with a `SessionError`, or with a `TypeError` for a malformed argument. */
export interface SessionApi {
  /** Spawns a host and shakes hands with it. If that fails, no host is left. */
  readonly start: (plan: SessionPlan) => Promise<SessionRuntime>;
  /** Runs one turn. Turns on one runtime are served in the order of the calls. */
  readonly invoke: (runtime: SessionRuntime, request: SessionRequest) => Promise<SessionResult>;
  /** Ends the host, also when it rejects. A second stop succeeds, and says that it was one. */
  readonly stop: (runtime: SessionRuntime) => Promise<SessionStopEvent[]>;
}

/** The text of the response, a result to return as it is, or an adapter that throws. */
export type ScriptedReply =
  | string
  | { readonly output: unknown; readonly status?: 'succeeded' | 'cancelled' }
  | { readonly error: AdapterFailure }
  | { readonly throws: string };

export interface Deadlines {
  readonly startMs: number;
  readonly invokeMs: number;
  readonly stopMs: number;
  /** How long a host has to exit by itself before it is killed. */
  readonly graceMs: number;
}

export interface SessionControls {
  /** Queues replies. Each call of `invoke` takes the next; with none left, the adapter echoes. */
  readonly script: (...replies: ScriptedReply[]) => void;
  /** Makes later starts with the id `id` resume the history of `target`. */
  readonly alias: (id: string, target: string) => void;
  /** Changes the deadlines of the waits that begin from now on. */
  readonly setDeadlines: (deadlines: Partial<Deadlines>) => void;
  /** Kills the runtime's host, and resolves once it is gone. */
  readonly crashHost: (runtime: SessionRuntime) => Promise<void>;
  readonly runningHosts: () => number;
}
