import { createRig, defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { passes } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

class Device {
  async run() {}
  close() {}
}

describe.for([
  ['a stub', {}],
  ['a fake', { fake: () => ({ Device }) }],
] as const)("the user's subclass of %s", ([, side]) => {
  const backend = defineBackend<any>({
    name: 'devices',
    handles: { device: {} },
    ops: {
      Device: { opens: 'device' },
      run: { uses: 'this' },
      close: { closes: 'this', sync: true },
    },
    ...side,
  });

  test('leaks if its close forgets super', async () => {
    const rig = createRig();
    const { api } = await rig.use(backend);
    class Forgetful extends api.Device {
      close() {}
    }
    new Forgetful().close();
    expect((await closeFailure(rig)).kinds).toEqual(['leak']);
  });

  test('has its calls through super checked', async () => {
    const rig = createRig();
    const { api } = await rig.use(backend);
    class Late extends api.Device {
      async finish() {
        super.close();
        await super.run();
      }
    }
    class Later extends Late {}
    await expect(new Later().finish()).rejects.toThrow('run used device#1 after it was freed');
    expect((await closeFailure(rig)).kinds).toEqual(['use-after-release']);
  });

  test('may wait, and ignore a second close', async () => {
    await passes(async (rig) => {
      const { api } = await rig.use(backend);
      class Careful extends api.Device {
        #running = this.run();
        #closing: Promise<void> | undefined;
        close() {
          return (this.#closing ??= this.#running.then(() => super.close()));
        }
      }
      const devices = [new Careful(), new Careful()];
      await Promise.all([...devices, ...devices].map((it) => it.close()));
    });
  });

  test('may name the prototype in place of super', async ({ rig }) => {
    const { api, calls } = await rig.use(backend);
    class Old extends api.Device {
      close() {
        api.Device.prototype.close.call(this);
      }
    }
    new Old().close();
    expect(calls('close')).toHaveLength(1);
  });
});
