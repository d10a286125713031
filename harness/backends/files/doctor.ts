/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import { tmpdir } from 'node:os';
import { callRealFs, type Prerequisite } from '../../backend.ts';
import { constants } from 'node:fs';

export const prerequisites: readonly Prerequisite[] = [
  {
    part: 'disk',
    run() {
      callRealFs('accessSync', tmpdir(), constants.W_OK);
      return `${tmpdir()} can be written`;
    },
  },
];
