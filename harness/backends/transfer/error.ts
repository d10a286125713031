import { Status } from './codes.ts';

const MEANINGS = [
  [Status.invalidParam, 'invalid-param'],
  [Status.backend, 'backend'],
  [Status.notFound, 'not-found'],
  [Status.badHandle, 'bad-handle', 'a handle is forged, released, or of another agent'],
  [Status.unsafe, 'unsafe', 'NIXL would touch freed memory'],
  [Status.agentDead, 'agent-dead', 'the test killed or restarted the agent'],
  [Status.detached, 'detached', 'a registered buffer was detached or shrunk'],
  [Status.timedOut, 'timed-out', 'NIXL did not finish in time'],
] as const;

const NIXL_STATUSES = [
  [Status.notPosted, 'NIXL_ERR_NOT_POSTED'],
  [Status.invalidParam, 'NIXL_ERR_INVALID_PARAM'],
  [Status.backend, 'NIXL_ERR_BACKEND'],
  [Status.notFound, 'NIXL_ERR_NOT_FOUND'],
  [Status.mismatch, 'NIXL_ERR_MISMATCH'],
  [Status.notAllowed, 'NIXL_ERR_NOT_ALLOWED'],
  [Status.repostActive, 'NIXL_ERR_REPOST_ACTIVE'],
  [Status.unknown, 'NIXL_ERR_UNKNOWN'],
  [Status.notSupported, 'NIXL_ERR_NOT_SUPPORTED'],
  [Status.remoteDisconnect, 'NIXL_ERR_REMOTE_DISCONNECT'],
  [Status.canceled, 'NIXL_ERR_CANCELED'],
  [Status.noTelemetry, 'NIXL_ERR_NO_TELEMETRY'],
] as const;

/** The calls for whose every failure NIXL's C API gives its general error. */
const GENERAL_ERROR_ONLY = new Set(['createBackend', 'createXferReq', 'getPluginParams']);

/** A call on the transfer API failed, by itself or by a fault, which is then the `cause`. */
export class TransferError extends Error {
  override readonly name = 'TransferError';
  readonly op: string;
  /** Which code NIXL gives for which failure varies with its version. */
  readonly code: (typeof MEANINGS)[number][1] | 'unknown';
  /** The raw status of NIXL's C API or, from -100 down, the kit's. */
  readonly status: number;
  /** The precise error, which NIXL's C++ and Python users see. The kit's own codes have none. */
  readonly nixlStatus: (typeof NIXL_STATUSES)[number][1] | undefined;

  /** NIXL gives no reason, so `reason` says what it can be. The kit's own codes have theirs. */
  constructor(op: string, status: number, reason?: string, options?: ErrorOptions) {
    const [, code = 'unknown', own = reason] = MEANINGS.find(([known]) => known === status) ?? [];
    super(`${op} failed (${code}, status ${status})${own ? `: ${own}` : ''}`, options);
    this.op = op;
    this.code = code;
    this.status = status;
    this.nixlStatus = nixlStatusOf(status);
  }
}

function nixlStatusOf(status: number): TransferError['nixlStatus'] {
  return NIXL_STATUSES.find(([known]) => known === status)?.[1];
}

function inCApi(op: string, status: number): number {
  if (status <= Status.badHandle) return status;
  return status <= Status.notPosted || GENERAL_ERROR_ONLY.has(op) ? Status.backend : status;
}

/** The error for an engine's status. `coarse` is what NIXL's C API makes of that. */
export function failureOf(
  op: string,
  status: number,
  reason: string | undefined,
  coarse: number = inCApi(op, status),
): TransferError {
  const nixlStatus = nixlStatusOf(status);
  const error = Object.assign(new TransferError(op, coarse, reason), { nixlStatus });
  if (coarse !== status) error.message += ` [${nixlStatus}]`;
  return error;
}

/** The status that an engine returns for one of NIXL's errors, by its name. */
export function statusNamed(name: string): number {
  return NIXL_STATUSES.find(([, known]) => known === name)?.[0] ?? Status.unknown;
}
