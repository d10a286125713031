/** Packages that reach a handle's methods in other ways than by calling them on it. */
import { defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';

function Device() {}
Object.assign(Device.prototype, { write() {}, close() {}, info() {} });
class Metadata {
  write() {}
}

const hid = defineBackend<any>({
  name: 'hid',
  shape: () => ({ Device, Metadata }),
  handles: { device: {} },
  ops: {
    Device: { opens: 'device' },
    open: { opens: 'device' },
    'device.write': { sync: true },
    'device.close': { closes: 'this', sync: true },
  },
});

function keysIn(object) {
  const keys = [];
  for (const key in object) if (typeof object[key] === 'function') keys.push(key);
  return keys.toSorted((a, b) => a.localeCompare(b));
}

test('for…in finds the methods that it finds on the real class', async ({ rig }) => {
  const { api } = await rig.use(hid);
  const device = new api.Device();
  expect(keysIn(api.Device.prototype)).toEqual(['close', 'info', 'write']);
  expect(keysIn(device)).toEqual(['close', 'info', 'write']);
  device.close();
});

test("a method that is taken from a stub's prototype is checked, once", async ({ rig }) => {
  const { api, calls } = await rig.use(hid);
  class Mine extends api.Device {
    write() {
      super.write();
    }
  }
  const device = new Mine();
  device.write();
  expect(calls('device.write')).toHaveLength(1);
  device.close();
  const plain = new api.Device();
  api.Device.prototype.close.bind(plain)();
  rig.ledger.expect('use-after-release');
  expect(() => api.Device.prototype.write.call(plain)).toThrow('after it was freed');
});

test("a function's handle is an instance of its kind's class", async ({ rig }) => {
  const { api } = await rig.use(hid);
  const device = await api.open();
  expect(device).toBeInstanceOf(api.Device);
  device.close();
});

test('an undeclared class keeps a method that another class declares', async ({ rig }) => {
  const { api } = await rig.use(hid);
  expect(new api.Metadata().write).toBeTypeOf('function');
});
