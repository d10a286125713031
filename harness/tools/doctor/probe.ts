/**
 * Runs one backend's checks, in a process of its own because a broken library may crash or hang.
 * Each result goes to descriptor 3 as a line of JSON, out of the way of what libraries print.
 */
import { writeSync } from 'node:fs';
import { readSettings } from '../../core/settings.ts';
import { messageOf } from '../../support/errors.ts';
import { checksOf, type DoctorCheck } from './checks.ts';
import type { CheckOutcome } from './examine.ts';

const found = new Set<string>();

async function outcomeOf(check: DoctorCheck): Promise<CheckOutcome> {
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

for (const check of await checksOf(process.argv[2]!)) {
  writeSync(3, `${JSON.stringify(await outcomeOf(check))}\n`);
}
process.exit();
