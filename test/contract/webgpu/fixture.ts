import { describe } from 'vitest';
import { test as base } from 'stuntrig/vitest';
import { openDawn } from '../../../harness/backends/webgpu/real/library.ts';
import { modeOf, readSettings } from '../../../harness/core/settings.ts';
import { Bench } from './bench.ts';

export const test = base.extend<{ b: Bench }>({
  b: async ({ webgpu, rig }, use) =>
    use(await Bench.open(webgpu.api, (kind) => rig.ledger.expect(kind))),
});

const onBareDawn = base.extend<{ b: Bench }>({
  // oxlint-disable-next-line no-empty-pattern -- Vitest reads the pattern
  b: async ({}, use) => {
    const bench = await Bench.open((await openDawn()).gpu, () => {});
    await use(bench);
    bench.device.destroy();
  },
});

/**
 * For tests that use only the standard API. In hardware mode they run a second time with nothing of
 * the kit before Dawn, so that no answer of the kit's own can pass for Dawn's.
 */
export function standard(name: string, define: (it: typeof test) => void): void {
  describe(name, () => define(test));
  if (modeOf(readSettings(), 'webgpu') === 'hardware') {
    describe(`${name}, on bare Dawn`, () => define(onBareDawn));
  }
}
