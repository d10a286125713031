/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import type { Prerequisite } from '../../backend.ts';
import { locateDawn, openDawn } from './real/library.ts';

export const prerequisites: readonly Prerequisite[] = [
  { part: 'Dawn', run: locateDawn },
  { part: 'adapter', after: ['Dawn'], run: async () => (await openDawn()).description },
];
