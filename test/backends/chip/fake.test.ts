/** What only the fake has: its devices, reference functions, and children that a search steps. */
import {
  type ChipApi,
  chipBackend,
  type ChipCallable,
  type ChipChild,
  createRig,
  type Rig,
  vectorAdd,
} from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { afterEach, vi } from 'vitest';
import { failureOf, passes } from '../../explore/support.ts';
import { fails, openChild, openChip, prepareAdd } from '../../contract/chip/fixture.ts';

afterEach(() => void vi.unstubAllEnvs());

test('STUNTRIG_DEVICES defines the devices', async () => {
  vi.stubEnv('STUNTRIG_DEVICES', '2,5-6');
  await using rig = createRig({ mode: 'fake' });
  const { api, devices } = await rig.use(chipBackend);
  expect(devices).toEqual([2, 5, 6]);
  const chip = api.createChip();
  await fails('bad-device', api.init(chip, 0));
  await api.init(chip, 6);
  await api.finalize(chip);
});

test('each device has its own memory and poison', async ({ chips }) => {
  const { api } = chips;
  chips.setDeviceMemory(0, { totalBytes: 0 });
  chips.poisonDevice(0);
  const chip = await openChip(api, 1);
  await api.run(chip, 1, (await prepareAdd(api, chip)).args);
  expect(chips.deviceInfo(1).freeBytes).toBe(256 * 2 ** 20 - 36);
  await api.finalize(chip);
});

test('a buffer of 70 GiB can be allocated, but not touched', async ({ chips }) => {
  const { api } = chips;
  chips.setDeviceMemory(0, { totalBytes: 80 * 2 ** 30 });
  const chip = await openChip(api, 0);
  const buffer = await api.malloc(chip, 70 * 2 ** 30);
  await fails('out-of-memory', api.malloc(chip, 11 * 2 ** 30));
  await expect(api.copyTo(chip, buffer, Uint8Array.of(1))).rejects.toThrow('more than 256 MiB');
  await api.finalize(chip);
});

test("a reference function's buffers are its own, and its error is the run's", async ({
  chips: { api },
}) => {
  let kept: Uint8Array | undefined;
  const callable: ChipCallable = {
    name: 'keeps',
    bytesPerItem: [1],
    reference({ buffers }) {
      if (kept) throw new Error('only once');
      (kept = new Uint8Array(buffers[0]!)).fill(1);
    },
  };
  const chip = await openChip(api, 0);
  const args = { buffers: [await api.malloc(chip, 2)], items: 2 };
  await api.register(chip, 0, callable);
  await api.run(chip, 0, args);
  kept!.fill(9);
  expect([...(await api.copyFrom(chip, args.buffers[0]!))]).toEqual([1, 1]);
  await expect(api.run(chip, 0, args)).rejects.toThrow('run failed (run-failed): only once');
  await api.finalize(chip);
});

test('it keeps no handle alive, and no reference function past a finalize', async ({
  chips: { api },
}) => {
  const references = await (async () => {
    const chip = await openChip(api, 0);
    const child = await openChild(api, 0);
    const reference = vectorAdd.reference!.bind(undefined);
    await api.register(chip, 0, { ...vectorAdd, reference });
    const { a, args } = await prepareAdd(api, chip);
    const run = await api.launch(chip, 0, args);
    await api.finalize(chip);
    await api.kill(child);
    await api.releaseChild(child);
    return [chip, child, reference, a, run].map((it) => new WeakRef(it));
  })();
  for (const reference of references) await expect(reference).toBeCollected();
});

test('controls name what they were wrongly given', async ({ chips }) => {
  const chip = chips.api.createChip();
  expect(() => chips.holdChild(chip as never, 'exit')).toThrow('was given chip#1');
  expect(() => chips.holdChild('next', 'C4' as never)).toThrow(/one of 'init', 'loadState'/);
  expect(() => chips.setDeviceMemory(0, { total: 1 } as never)).toThrow('no field "total"');
  expect(() => chips.poisonDevice(9)).toThrow('It has: 0, 1, 2, 3.');
  await chips.api.finalize(chip);
});

test('a search lets a run end before or after a poll', async () => {
  const seen = new Set<string>();
  await passes(async (rig) => {
    const { api, mayFail } = await rig.use(chipBackend);
    mayFail();
    const chip = await openChip(api, 0);
    seen.add(await api.poll(chip, await api.launch(chip, 1, (await prepareAdd(api, chip)).args)));
    await api.finalize(chip);
  });
  expect(seen).toEqual(new Set(['running', 'done']));
});

/** A parent that spins on its loads, as one written against a real mailbox does. */
const polling = (stickyShutdown: boolean) => async (rig: Rig) => {
  const { api, mayFail } = await rig.use(chipBackend);
  mayFail();
  const child = await openChild(api, 0, stickyShutdown);
  await rig.concurrently({ command: () => command(api, child), stop: () => stop(api, child) });
  await api.releaseChild(child);
};

async function command(api: ChipApi, child: ChipChild) {
  await api.storeCommand(child, { op: 'reset' });
  await api.storeState(child, 'CONTROL_REQUEST');
  while ((await api.loadState(child)) !== 'CONTROL_DONE') if (await api.pollExit(child)) return;
  await api.storeState(child, 'IDLE');
}

async function stop(api: ChipApi, child: ChipChild) {
  await api.storeShutdown(child);
  await api.storeState(child, 'SHUTDOWN');
  while (!(await api.pollExit(child)));
}

test('a parent that polls loses the shutdown only without the sticky word', async () => {
  const { kinds, steps, report } = await failureOf(polling(false), { maxSteps: 400 });
  expect(kinds).toEqual(['livelock']);
  expect(steps).toBeLessThan(40);
  expect(report).toMatch(/stuck: stop .*pollExit/);
  await passes(polling(true), { runs: 500 });
});
