/** The real side needs nothing but Node. */
import type { Prerequisite } from '../../backend.ts';

export const prerequisites: readonly Prerequisite[] = [];
