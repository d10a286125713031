import type { SideEvent } from '../../core/declare/side.ts';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { EventSource, StepRequest } from '../../core/seam/pacer.ts';
import type { VirtualTimer } from '../shims/clock.ts';

/** Something that the scenario's code has set up, and that now waits for the scheduler. */
export type Waiting =
  | { readonly kind: 'request'; readonly request: StepRequest }
  | { readonly kind: 'timer'; readonly timer: VirtualTimer }
  | { readonly kind: 'immediate' | 'finalizer' | 'idle' };

/** Hears all that happens in an explored run, and changes none of it. `confirm` records with one. */
export interface RunObserver {
  /** The code has come to rest, and the scheduler is about to pick the next step. */
  quiet(): void;
  /** Returns what to call each time that it gets its turn. */
  waiting(what: Waiting): () => void;
  /** An async call's caller is about to get its answer. */
  answered(call: CallRecord): void;
  drew(kind: 'choice' | 'fault', label: string, count: number, value: number): void;
  /** The last step turns out to have come later, at the time that the clock shows now. */
  slowed(): void;
  /** A fake is about to do something by itself. */
  event(source: EventSource, event: SideEvent): void;
  /** A sync call is about to take effect. Returns what to call once the events before it are over. */
  syncCall(source: EventSource): () => void;
}

/** The callback, which first tells the observer that it has got its turn. */
export function observed(
  observer: RunObserver | undefined,
  what: Waiting,
  run: () => void,
): () => void {
  if (observer === undefined) return run;
  const released = observer.waiting(what);
  return () => {
    released();
    run();
  };
}
