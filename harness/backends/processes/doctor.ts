/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import type { Prerequisite } from '../../backend.ts';

export const prerequisites: readonly Prerequisite[] = [
  'addon',
  {
    part: 'sandbox',
    after: ['addon'],
    run: (_, tryRealSide) => tryRealSide().then(() => 'a private PID namespace'),
  },
];
