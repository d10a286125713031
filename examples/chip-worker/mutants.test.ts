import { checkMutants, type MutantsOptions } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { EXPLORED, PLAIN } from './mutants.ts';
import type { Host } from './scenarios.ts';

const timeout = 240_000;

async function reportsOf(files: readonly MutantsOptions<Host>[], skip: (why: string) => void) {
  const reports = new Map<string, string>();
  for (const options of files) {
    for (const it of await checkMutants({ ...options, skip })) reports.set(it.name, it.report);
  }
  return reports;
}

test('a search catches the eight races and hangs', { timeout }, async ({ skip }) => {
  expect((await reportsOf(EXPLORED, skip)).size).toBe(8);
});

test('one run catches each of the other four', { timeout }, async ({ skip }) => {
  const reports = await reportsOf(PLAIN, skip);
  expect(reports.size).toBe(4);
  expect(reports.get('a failed registration is not rolled back')).toContain('(duplicate)');
  expect(reports.get('close keeps the finalized chip')).toMatch(
    /-> WrongState\n.*-> Worker\n.*#engine -> DirectChip\n.*#chip -> ChipHandle/,
  );
  expect(reports.get('close keeps the callables')).toMatch(/-> Worker\n.*#registry -> Map/);
});
