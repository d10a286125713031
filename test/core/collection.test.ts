import { defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';

class Chip {
  readonly id = 1;
}

class Worker {
  chip: Chip | undefined = new Chip();
  explode() {
    return new Error('boom');
  }
}

test('collect waits for finalizers, and for those that they set free', async ({ rig }) => {
  const { api, calls } = rig.resource('conn');
  const inner = new FinalizationRegistry((conn: any) => void api.destroy(conn));
  const outer = new FinalizationRegistry((_held) => {});
  await (async () => {
    const owner = {};
    inner.register(owner, await api.create());
    outer.register({}, owner);
  })();
  await rig.collect();
  expect(calls('destroy')).toMatchObject([{ status: 'returned' }]);
  expect([inner, outer]).toHaveLength(2);
});

test('toBeCollected passes for garbage', async () => {
  await expect(new WeakRef(new Chip())).toBeCollected();
});

test('toBeCollected prints the path that retains the object', async () => {
  const cache = { workers: [new Worker()] };
  const reference = new WeakRef(cache.workers[0].chip!);
  const failure = await expect(reference)
    .toBeCollected()
    .catch((error) => error);
  expect(failure.message).toMatch(/\.workers -> Array\n +\[0\] -> Worker\n +\.chip -> Chip$/);
  cache.workers[0].chip = undefined;
  await expect(reference).toBeCollected();
});

test("toBeCollected finds a worker that an error's frames keep alive", async () => {
  const { error, reference } = (() => {
    const worker = new Worker();
    return { error: worker.explode(), reference: new WeakRef(worker.chip!) };
  })();
  const failure = await expect(reference)
    .toBeCollected()
    .catch((it) => it);
  expect(failure.message).toMatch(
    /-> Error\n +a frame of its unread stack -> Worker\n +\.chip -> Chip$/,
  );
  expect(error.message).toBe('boom');
});

test('toBeCollected refuses a strong reference', async () => {
  await expect(expect(new Chip()).toBeCollected()).rejects.toThrow('new WeakRef');
});

test('the kit keeps no handle, argument or caller alive, whatever happened to the call', async ({
  rig,
}) => {
  const { api, fail, hold } = await rig.use(
    defineBackend({
      name: 'chips',
      handles: { chip: { cleanup: () => {} } },
      fake: () => ({
        open: async (_options: object) => new Chip(),
        run: async (_chip: Chip, _on: object[]) => ({ by: new Worker() }),
      }),
      ops: { open: { opens: 'chip' }, run: { uses: 0 } },
    }),
  );
  class Owner {
    async work() {
      const chip = await api.open({ owner: this });
      fail('run');
      await api.run(chip, [this, () => this]).catch(() => {});
      const held = hold('run');
      const running = api.run(chip, [chip]);
      held.resume();
      await api.run(this as any, []).catch(() => {});
      return [chip, this, (await running).by].map((it) => new WeakRef(it));
    }
  }
  rig.ledger.expect('leak');
  rig.ledger.expect('foreign-handle');
  for (const reference of await new Owner().work()) await expect(reference).toBeCollected();
});
