/** Carries the stores of every `AsyncLocalStorage` to a callback that the kit runs later. */
import { AsyncResource } from 'node:async_hooks';

const OPTIONS = { triggerAsyncId: 0, requireManualDestroy: true };
let captured = 0;

/** The context of the code that is running. Taking it turns on no hook, so it costs very little. */
export function captureContext(): AsyncResource {
  captured++;
  return new AsyncResource('stuntrig', OPTIONS);
}

/** Makes `work` run in the present context, whoever calls it. */
export function keepContext(work: () => void): () => void {
  const context = captureContext();
  return () => context.runInAsyncScope(work);
}

/**
 * Grows with every tick, timer and request that Node makes, since each takes the next async id,
 * whether or not a hook is enabled. The ids that this module takes are left out.
 */
export function countAsyncIds(): number {
  return captureContext().asyncId() - captured;
}
