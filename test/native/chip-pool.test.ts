/** The pool and doctor on the chip backend's real side, under a vendor's driver with flaws. */
import { join } from 'node:path';
import { chipBackend, createRig } from 'stuntrig';
import { expect, vi } from 'vitest';
import { NATIVE_SOURCE_DIR } from '../../harness/hardware/addon.ts';
import { compile, stuntrig, test as base } from '../hardware/support.ts';
import { needs } from '../support/prerequisites.ts';

const test = base.extend<{ vendor: (flaw: string) => string }>({
  vendor: ({ dir, skip }, use) => {
    needs(skip, 'addon', 'compiler');
    const library = compile('vendor.c', join(dir, 'vendor.so'), `-I${NATIVE_SOURCE_DIR}/chip`);
    vi.stubEnv('STUNTRIG_DRIVER', library);
    vi.stubEnv('STUNTRIG_DEVICES', '');
    vi.stubEnv('MOCK_WEDGE', join(dir, 'wedged'));
    return use((flaw) => (vi.stubEnv('MOCK_VENDOR', flaw), library));
  },
});

/** One test of a user's, which frees all that it takes. The driver fails a copy of 13 bytes. */
async function copy(sizeBytes: number) {
  await using rig = createRig({ mode: 'hardware' });
  const { api, devices } = await rig.use(chipBackend);
  const chip = api.createChip();
  await api.init(chip, devices[0]!);
  const buffer = await api.malloc(chip, sizeBytes);
  const failed = await api.copyTo(chip, buffer, new Uint8Array(sizeBytes)).then(
    () => false,
    () => true,
  );
  await api.free(chip, buffer);
  await api.finalize(chip);
  return { devices, failed };
}

test.for([
  ['recovers', 0],
  ['spends', 0],
  ['wedges', 1],
] as const)(
  'after an error on a card that %s, the next test passes on device %i',
  async ([flaw, next], { vendor }) => {
    vendor(flaw);
    expect(await copy(13)).toEqual({ devices: [0], failed: true });
    expect(await copy(16)).toEqual({ devices: [next], failed: false });
  },
);

test('a leak inside the driver fails a test whose ledger is clean', async ({ vendor }) => {
  vendor('leaks');
  await expect(copy(4096)).rejects.toThrow(
    'device-leak: host counts 4 KiB more in use on device 0',
  );
});

test('doctor reports a driver that works, lacks a device, or kills its process', ({ vendor }) => {
  const driverPart = (flaw: string, STUNTRIG_DEVICES: string) => {
    const env = { STUNTRIG_MODE: 'hardware', STUNTRIG_DRIVER: vendor(flaw), STUNTRIG_DEVICES };
    const { status, stdout } = stuntrig(['doctor', 'chips'], env);
    return [status, /(\w+) +driver +(.*)/.exec(stdout)?.slice(1).join(': ')];
  };
  expect(driverPart('none', '2')).toEqual([0, 'ok: the host driver, device 2 (host memory 2)']);
  expect(driverPart('none', '3-4')).toEqual([
    1,
    'missing: STUNTRIG_DEVICES names device 4, but host has: 0, 1, 2, 3.',
  ]);
  expect(driverPart('dies', '')).toEqual([1, 'missing: Trying it ended the process with SIGKILL.']);
});
