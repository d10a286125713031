/** `npm run api`: adds what is new to the snapshot. It never takes a line out. */
import { writeFileSync } from 'node:fs';
import { released, SNAPSHOT, surface } from './surface.ts';

writeFileSync(SNAPSHOT, `${[...new Set([...released(), ...surface()])].toSorted().join('\n')}\n`);
