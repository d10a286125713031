/** Checks of identity that are too weak, as the sweep finds and explains them. */
import { assertNoHit, sweep, type SweepOptions } from 'stuntrig';
import { expect, vi } from 'vitest';
import { bash, test, worker } from './sweep-support.ts';

const scenario = worker({ argv: ['/opt/bin/indexer', '--shard', '1'] });
const guardedBy = (check: string) => bash(`${check} /proc/{worker}/cmdline && kill {worker}`);
const LOOSE = { scenario, command: guardedBy('grep -q indexer') };

async function staleHits(options: SweepOptions) {
  return (await sweep(options)).points.filter(({ hit }) => hit === 'stale');
}

test.for([
  ['grep -qF /opt/bin/indexer', 'tail'],
  ['grep -qzE "^/(opt|usr).*/indexer"', '/usr/local/bin/indexer-exporter'],
  ['grep -qz "indexer$"', 'journalctl'],
] as const)('%s takes a near miss for the decoy', async ([check, program]) => {
  const options = { scenario, command: guardedBy(check) };
  expect(await staleHits({ ...options, strict: false })).toEqual([]);
  const [point] = await staleHits({ ...options, strict: true });
  expect([point?.weakCheck, point?.nearMiss?.[0]]).toEqual([true, program]);
});

test('a check of the whole argument passes', async () => {
  const command = guardedBy('grep -qzx /opt/bin/indexer');
  const { points } = await assertNoHit({ scenario, command, strict: true, accept: 'last-instant' });
  expect(points.map(({ hit }) => hit)).toEqual([null, 'last-instant']);
});

test('STUNTRIG_STRICT turns them on, and a bystander that is named turns them off', async () => {
  vi.stubEnv('STUNTRIG_STRICT', '1');
  expect(await staleHits(LOOSE)).toHaveLength(1);
  const named = { ...scenario, bystander: { argv: ['editor'] } };
  expect(await staleHits({ ...LOOSE, scenario: named })).toEqual([]);
});

test('the advice tells a weak check from one that comes too early', async () => {
  const named = { ...scenario, bystander: { argv: ['less', 'indexer.txt'] } };
  const weak = await sweep({ ...LOOSE, scenario: named });
  expect(weak.report).toMatch(/1 stale: .* its check is too weak/);
  expect(weak.report).not.toContain('old knowledge');

  const command = bash('grep -q indexer /proc/{worker}/cmdline && sleep 1 && kill {worker}');
  const early = await sweep({ scenario: named, command });
  expect(early.report).toContain('3 stale: the program signalled on old knowledge');
});
