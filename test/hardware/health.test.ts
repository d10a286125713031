/** Device errors, real leaks and calls that never return, on a backend of the test's own. */
import { createRig, defineBackend, defineSide, type DeviceDriver } from 'stuntrig';
import { expect, vi } from 'vitest';
import { closeFailure } from '../support/failures.ts';
import { test } from './support.ts';

async function start(abilities: Partial<DeviceDriver> = {}) {
  const backend = defineBackend({
    name: 'gpu',
    ops: { fault: { sync: true }, stall: {} },
    real: async (context) => {
      const [device] = await context.devices({ name: 'acme', devices: [0, 1], ...abilities });
      const api = {
        fault: () => context.deviceFailed(device!, new Error('illegal address')),
        stall: () => new Promise<void>(() => {}),
      };
      return defineSide({ api, controls: { device } });
    },
  });
  const rig = createRig({ mode: 'hardware' });
  return { rig, ...(await rig.use(backend)) };
}

async function nextDevice() {
  const { rig, device } = await start();
  await rig.close();
  return device;
}

async function fault(abilities?: Partial<DeviceDriver>) {
  const { rig, api } = await start(abilities);
  api.fault();
  await rig.close();
}

test('a device error gets a new context, and the device stays', async () => {
  const recover = vi.fn();
  await fault({ recover });
  expect(recover.mock.calls).toEqual([[0]]);
  expect(await nextDevice()).toBe(0);
});

test('a device that does not recover is retired, until none is left', async () => {
  await fault({ recover: () => Promise.reject(new Error('still wedged')) });
  expect(await nextDevice()).toBe(1);
  await fault();
  await expect(nextDevice()).rejects.toThrow(
    'retired 2 of its 2:\n  device 0: illegal address; a new context failed too: still wedged\n' +
      '  device 1: illegal address; its driver cannot make a new context',
  );
});

test('a failed assertion or an injected fault does neither', async () => {
  const recover = vi.fn(() => Promise.reject(new Error('no')));
  const { rig, api, fail } = await start({ recover });
  fail('fault');
  expect(() => api.fault()).toThrow('injected fault');
  await expect(rig.concurrently({ a: () => expect(1).toBe(2) })).rejects.toThrow('expected 1');
  await rig.close();
  expect(recover).not.toHaveBeenCalled();
  expect(await nextDevice()).toBe(0);
});

test('a call that never returns fails the test by name, and retires its device', async () => {
  const { rig, api } = await start({ recover: () => {} });
  void api.stall();
  expect((await closeFailure(rig)).message).toContain('hang: the native call gpu.stall() never');
  expect(await nextDevice()).toBe(1);
});

test('a device that the driver lacks names the setting', async () => {
  vi.stubEnv('STUNTRIG_DEVICES', '1-2');
  await expect(start()).rejects.toThrow('STUNTRIG_DEVICES names device 2, but acme has: 0, 1.');
});

/** The last figure repeats. */
function reading(...figures: (number | undefined)[]) {
  return { memoryInUse: () => (figures.length > 1 ? figures.shift() : figures[0]) };
}

test('memory that the driver still counts is a leak, which the next test does not inherit', async () => {
  const driver = reading(1024, 3072);
  expect((await closeFailure((await start(driver)).rig)).message).toContain(
    'device-leak: acme counts 2 KiB more in use on device 0 than before the test (1 KiB, now 3 KiB)',
  );
  await expect((await start(driver)).rig.close()).resolves.toBeUndefined();
});

test.for([
  ['is freed late', '', [100, 900, 900, 100]],
  ['is tolerated', '800B', [100, 900]],
  ['shrinks', '', [900, 100]],
  ['is not counted', '', [undefined, 900]],
] as const)('memory that %s is no leak', async ([, tolerance, figures]) => {
  vi.stubEnv('STUNTRIG_LEAK_TOLERANCE', tolerance);
  await expect((await start(reading(...figures))).rig.close()).resolves.toBeUndefined();
});
