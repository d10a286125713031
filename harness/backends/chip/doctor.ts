/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import type { Prerequisite } from '../../backend.ts';

export const prerequisites: readonly Prerequisite[] = ['addon', 'driver', 'locks'];
