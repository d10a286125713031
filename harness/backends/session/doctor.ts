/** What the real side needs, in the order in which `stuntrig doctor` checks it. */
import type { Prerequisite } from '../../backend.ts';
import { describeHost } from './real/host-command.ts';

export const prerequisites: readonly Prerequisite[] = [
  { part: 'host', run: ({ sessionHost }) => describeHost(sessionHost) },
];
