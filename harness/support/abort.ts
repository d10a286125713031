import { addAbortListener } from 'node:events';

/** Listens in a way that no other listener can stop. Returns the way to leave. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  addAbortListener(signal, listener);
  // Not through `Symbol.dispose`, which a `vm` context on Node 20 lacks.
  return () => signal.removeEventListener('abort', listener);
}
