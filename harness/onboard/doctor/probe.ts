/**
 * Runs one backend's checks, in a process of its own because a broken library may crash or hang.
 * Each result goes to descriptor 3 as a line of JSON, out of the way of what libraries print.
 */
import { writeSync } from 'node:fs';
import { messageOf } from '../../core/errors.ts';
import { readSettings } from '../../core/settings.ts';
import { type Check, CHECKS } from './checks.ts';
import type { Outcome } from './examine.ts';

const found = new Set<string>();

async function outcomeOf(check: Check): Promise<Outcome> {
  const lacking = check.after?.filter((part) => !found.has(part)) ?? [];
  if (lacking.length > 0) return { status: 'untried', detail: `needs ${lacking.join(' and ')}` };
  try {
    const detail = await check.run(readSettings());
    found.add(check.part);
    return { status: 'ok', detail };
  } catch (error) {
    return { status: 'missing', detail: messageOf(error) };
  }
}

for (const check of CHECKS[process.argv[2]!]!) {
  writeSync(3, `${JSON.stringify(await outcomeOf(check))}\n`);
}
process.exit();
