/** What `strict` adds on chips, from a scenario that asserts nothing and names no fault. */
import { chipBackend, ChipError, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { failureOf, passes } from '../../explore/support.ts';

const KERNEL = { name: 'apply', bytesPerItem: [1, 1], reference() {} };

/** The weights live as long as the worker, and have the size of each job's input. */
const jobs = (onError: 'frees' | 'forgets' | 'keeps it for the next job') => async (rig: Rig) => {
  const { api, mayFail } = await rig.use(chipBackend);
  // A failed run would poison the worker, which this host does not reset.
  mayFail('malloc', 'copyTo', 'copyFrom');
  const chip = api.createChip();
  const weights = await rig.withoutFaults(async () => {
    await api.init(chip, 0);
    await api.register(chip, 0, KERNEL);
    return api.malloc(chip, 4);
  });
  const spare: (typeof weights)[] = [];
  async function job(): Promise<void> {
    const input = spare.pop() ?? (await api.malloc(chip, 4));
    try {
      await api.copyTo(chip, input, new Uint8Array(4));
      await api.run(chip, 0, { buffers: [weights, input], items: 4 });
    } catch (error) {
      if (onError === 'frees') await api.free(chip, input);
      else if (onError !== 'forgets') spare.push(input);
      throw error;
    }
    await api.free(chip, input);
  }
  await rig.concurrently({ job }, { mayReject: [ChipError] });
  await rig.withoutFaults(job);
  await api.finalize(chip);
};

test('a buffer that an error path forgets is a leak, although finalize frees it', async () => {
  const { kinds, report } = await failureOf(jobs('forgets'), { strict: true });
  expect(kinds).toEqual(['leak']);
  expect(report).toContain('buffer#2 was neither used nor freed');
  await passes(jobs('forgets'), { strict: false });
});

test.for(['frees', 'keeps it for the next job'] as const)('a host that %s passes', async (it) => {
  expect((await passes(jobs(it), { strict: true })).exhausted).toBe(true);
});
