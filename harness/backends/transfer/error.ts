import { Status } from './status.ts';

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

/** A call on the transfer API failed, by itself or by a fault, which is then the `cause`. */
export class TransferError extends Error {
  override readonly name = 'TransferError';
  readonly op: string;
  /** Which code NIXL gives for which failure varies with its version. */
  readonly code: (typeof MEANINGS)[number][1] | 'unknown';
  /** NIXL's raw status or, from -100 down, the kit's. */
  readonly status: number;

  /** NIXL gives no reason, so `reason` says what it can be. The kit's own codes have theirs. */
  constructor(op: string, status: number, reason?: string, options?: ErrorOptions) {
    const [, code = 'unknown', own = reason] = MEANINGS.find(([known]) => known === status) ?? [];
    super(`${op} failed (${code}, status ${status})${own ? `: ${own}` : ''}`, options);
    this.op = op;
    this.code = code;
    this.status = status;
  }
}
