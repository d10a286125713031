import { stripVTControlCharacters } from 'node:util';
import type { SessionOperation } from './engine.ts';

/** Why a request failed, before the end of its host's stderr is known. */
export interface RequestFailure {
  readonly code: string;
  readonly reason: string;
  readonly retryable?: boolean;
  readonly metadata?: unknown;
}

/** How much of `stderr` a message repeats. */
const SHOWN_CHARACTERS = 2000;

/** A start, an invoke or a stop failed, by itself or by a fault. */
export class SessionError extends Error {
  override readonly name = 'SessionError';
  readonly op: SessionOperation;
  /** The client's own, such as `host_crashed`, or the one that the host sent. */
  readonly code: string;
  readonly retryable: boolean;
  /** What the host sent with its error, if anything. */
  readonly metadata: unknown;
  /** The last 16 KiB that the host wrote there. The fake writes nothing. */
  readonly stderr: string;

  constructor(op: SessionOperation, failure: RequestFailure, stderr = '', options?: ErrorOptions) {
    const end = stderr.trimEnd();
    const cut = end.length > SHOWN_CHARACTERS ? '…' : '';
    const shown = end && `\nThe end of the host's stderr:\n${cut}${end.slice(-SHOWN_CHARACTERS)}`;
    super(plainText(`${op} failed (${failure.code}): ${failure.reason}${shown}`), options);
    this.op = op;
    this.code = failure.code;
    this.retryable = failure.retryable ?? false;
    this.metadata = failure.metadata;
    this.stderr = stderr;
  }
}

/** A host's words must not drive the terminal that shows them. */
function plainText(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll(/\r\n?/g, '\n')
    .replaceAll(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export const HOST_UNAVAILABLE: RequestFailure = {
  code: 'host_unavailable',
  reason: 'the runtime was stopped, or its host was evicted',
};

export const RUNTIME_FAILED: RequestFailure = {
  code: 'lifecycle_runtime_failed',
  reason: 'the adapter threw in an earlier turn, and takes no more',
};

export function adapterThrew(op: SessionOperation): RequestFailure {
  return { code: `lifecycle_adapter_${op}_failed`, reason: 'the adapter threw' };
}

export function hostCrashed(reason: string): RequestFailure {
  return { code: 'host_crashed', reason };
}

export function hostTimeout(limitMs: number): RequestFailure {
  return { code: 'host_timeout', reason: `the host did not reply within ${limitMs} ms` };
}

export function protocolError(reason: string): RequestFailure {
  return { code: 'protocol_error', reason };
}
