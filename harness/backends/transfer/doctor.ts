/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import type { Prerequisite } from '../../backend.ts';
import { startUcx } from './real/index.ts';
import { locateNixl } from './real/library.ts';

export const prerequisites: readonly Prerequisite[] = [
  'addon',
  { part: 'NIXL', run: ({ nixl }) => locateNixl(nixl) },
  {
    part: 'UCX',
    after: ['addon', 'NIXL'],
    run({ nixl }) {
      startUcx(nixl);
      return 'starts';
    },
  },
];
