/** `npm run api`: brings the snapshot up to date, unless something in it has been lost. */
import { writeFileSync } from 'node:fs';
import { lostSince, released, SNAPSHOT, surface } from './surface.ts';

const lost = lostSince(released());
if (lost.length > 0)
  throw new Error(`These lines of ${SNAPSHOT} no longer hold:\n${lost.join('\n')}`);
writeFileSync(SNAPSHOT, `${surface().join('\n')}\n`);
