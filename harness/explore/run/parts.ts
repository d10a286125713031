import type { VirtualClock } from '../shims/clock.ts';
import type { CountedLoops, CutOffs, RunBounds } from './bounds.ts';
import type { Choices } from './choices.ts';
import type { ReadySet } from './ready-set.ts';

/** What the scheduler and its helpers share within one run. */
export interface RunParts {
  readonly bounds: RunBounds;
  readonly readySet: ReadySet;
  readonly choices: Choices;
  readonly clock: VirtualClock;
  readonly cutOffs: CutOffs;
  readonly loops: CountedLoops;
}
