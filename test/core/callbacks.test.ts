/** Only the caller's own calls of a handle's methods go through the seam. */
import { defineBackend, Misuse } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { lineHere } from '../support/failures.ts';

/** It opens by itself, and repeats the calls that came too early. */
class Db {
  #early: (() => void)[] | undefined = [];

  constructor() {
    queueMicrotask(() => {
      const early = this.#early!;
      this.#early = undefined;
      for (const repeat of early) repeat();
    });
  }

  put(): Promise<void> {
    const early = this.#early;
    return early ? new Promise((done) => early.push(() => done(this.put()))) : Promise.resolve();
  }

  async flush(then: () => void) {
    await Promise.resolve();
    then();
  }

  close() {}
}

const backend = defineBackend({
  name: 'db',
  handles: { db: {} },
  ops: {
    Db: { opens: 'db' },
    put: { uses: 'this' },
    flush: { uses: 'this' },
    close: { closes: 'this', sync: true },
  },
  fake: () => ({ Db }),
});

test('what a constructor starts is the binding’s own', async ({ rig }) => {
  const { api, calls } = await rig.use(backend);
  const db = new api.Db();
  await db.put();
  db.close();
  expect(calls('put')).toHaveLength(1);
});

test('a callback is the caller’s, although the binding calls it', async ({ rig }) => {
  const { api, calls } = await rig.use(backend);
  const [first, second] = [new api.Db(), new api.Db()];
  await first.flush(() => second.close());
  first.close();
  expect(calls('close')).toHaveLength(2);
});

test('the stack of a refusal is the line that was refused', async ({ rig }) => {
  const db = new (await rig.use(backend)).api.Db();
  db.close();
  rig.ledger.expect('use-after-release');
  const error = await db.put().catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(Misuse);
  expect((error as Misuse).stack!.split('\n').slice(1)).toEqual([
    expect.stringContaining(lineHere(-3)),
  ]);
});
