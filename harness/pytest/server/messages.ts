/** What the two ends say to each other. docs/reference/protocol.md describes each message. */
import type { Site } from '../../support/call-site.ts';

export const PROTOCOL_VERSION = 1;

/** A file, a line, a function's name, and whether that only wraps a binding. */
export type ClientFrame = readonly [string, number, string, boolean?];

export interface ClientRequest {
  readonly do: string;
  readonly rig?: number;
  /** Who waits for the reply: a thread, or one awaited request of a coroutine. */
  readonly strand: number;
  /** The number of the caller's site, which this frame or an earlier one lists in `sites`. */
  readonly site?: number;
  readonly actor?: string;
  /** Requests that were made before this one and did not wait. */
  readonly notes?: readonly ClientRequest[];
  // oxlint-disable-next-line typescript/no-explicit-any -- each handler knows its own fields
  readonly [field: string]: any;
}

export type Reply = Record<string, unknown>;

export interface ErrorText {
  /** Positive for an error that the client made, and negative for one of the server's. */
  readonly id: number;
  readonly name: string;
  readonly message: string;
  readonly frames?: readonly ClientFrame[];
  readonly fields?: Readonly<Record<string, unknown>>;
  readonly injected?: boolean;
}

/** A handler's result when the strand gets its reply by another way, or none. */
export const NO_REPLY: unique symbol = Symbol('no reply');

export type Handlers = Readonly<Record<string, (request: ClientRequest) => unknown>>;

/** The first frame is the call's own, and any others are the lines that led there. */
export function siteOf([frame, ...outer]: readonly ClientFrame[]): Site | undefined {
  if (frame === undefined) return undefined;
  const [file, line, name, isWrapper] = frame;
  return { file, line, column: 1, name, via: siteOf(outer), isWrapper };
}
