/** The arithmetic behind the checks, against counting byte by byte. */
import { expect, test } from 'vitest';
import { DescList } from '../../../harness/backends/transfer/lists.ts';
import { RangeIndex, covers, type Range } from '../../../harness/backends/transfer/ranges.ts';

let state = 1;
const below = (bound: number) => (state = (state * 48271) % 0x7fffffff) % bound;

const ranges = (memType: 'DRAM' | 'FILE', least: number): Range[] =>
  Array.from({ length: below(6) }, () => ({
    memType,
    devId: below(2),
    addr: below(30),
    len: least + below(9),
  }));

const bytesOf = (list: Range[]) =>
  new Set(
    list.flatMap(({ memType, devId, addr, len }) =>
      Array.from({ length: len }, (_, at) => `${memType === 'FILE' && devId} ${addr + at}`),
    ),
  );
const shared = (a: Range[], b: Range[]) =>
  [...bytesOf(a)].filter((it) => bytesOf(b).has(it)).length;

test.for(['DRAM', 'FILE'] as const)('overlap and coverage in %s', (memType) => {
  for (let round = 0; round < 300; round++) {
    const [descs, registered] = [ranges(memType, 0), ranges(memType, 1)];
    const list = DescList.of(descs);
    expect(list.bytes.size).toBe(bytesOf(descs).size);
    expect(list.bytes.countShared(DescList.of(registered).bytes)).toBe(shared(descs, registered));
    for (const it of registered) expect(list.bytes.countWithin(it)).toBe(shared(descs, [it]));
    const isHeld = (it: Range) => registered.some((r) => r.devId === it.devId && covers(r, it));
    const coverage = new RangeIndex(registered);
    expect(coverage.holdsAll(list)).toBe(descs.every((it) => it.len === 0 || isHeld(it)));
    expect(coverage.holderOfAny(list) !== undefined).toBe(descs.some(isHeld));
  }
});
