/** What the declaration's faults and hooks need of a side. */
import type { InjectedFault, Objection } from '../../backend.ts';
import type { MisuseJudge } from './misuse.ts';

export interface WebGpuInternals {
  readonly misuse: MisuseJudge;
  /** The object that the present call makes meets this problem. */
  inject(problem: 'outOfMemory' | 'internal', cause: InjectedFault): void;
  /** What the code has left behind at the end. */
  leftovers(): Objection[];
}
