/** What happens to a handle that is shared, in use by a hung call, or hit by a late fault. */
import { createRig, defineBackend } from 'stuntrig';
import { expect, test } from 'vitest';
import { Random } from '../../harness/support/random.ts';
import { closeFailure } from '../support/failures.ts';

/** Opening a name again gives the same handle, with one more reference. */
async function openFiles() {
  const closed: string[] = [];
  const backend = defineBackend({
    name: 'files',
    fake: () => ({
      open: async (name: string) => name,
      async read(file: string) {
        if (file === 'broken') throw new Error('a bad sector');
      },
      close: async (file: string) => void closed.push(file),
    }),
    handles: { file: { cleanup: (api, file) => api.close(file) } },
    ops: {
      open: { opens: 'file' },
      read: { uses: 0, faults: { late: { when: 'after' }, stuck: { hangs: true } } },
      close: { closes: 0 },
    },
  });
  const rig = createRig();
  return { rig, closed, ...(await rig.use(backend)) };
}

test('cleanup frees a leaked handle, but not one that a hung call uses', async () => {
  const { rig, api, fail, closed } = await openFiles();
  await api.open('idle');
  fail('read', { fault: 'stuck' });
  void api.read(await api.open('busy'));
  expect((await closeFailure(rig)).kinds).toContain('leak');
  expect(closed).toEqual(['idle']);
});

test("a fault after the call leaves the side's own error as it is", async () => {
  const { rig, api, fail } = await openFiles();
  const [broken, sound] = [await api.open('broken'), await api.open('sound')];
  fail('read', { fault: 'late', times: 2 });
  await expect(api.read(broken)).rejects.toThrow('a bad sector');
  await expect(api.read(sound)).rejects.toMatchObject({ name: 'InjectedFault' });
  await Promise.all([api.close(broken), api.close(sound)]);
  await rig.close();
});

test('a handle that was opened twice lives until its second release', async () => {
  const { rig, api, closed } = await openFiles();
  const [first, second] = [await api.open('shared'), await api.open('shared')];
  await api.close(first);
  await api.read(second);
  await api.close(second);
  await rig.close();
  expect(closed).toEqual(['shared', 'shared']);
});

test('only the last reference must wait for a call that uses the handle', async () => {
  const { rig, api, hold } = await openFiles();
  const [first, second] = [await api.open('shared'), await api.open('shared')];
  const held = hold('read');
  const reading = api.read(second);
  await held.reached;
  await expect(api.close(first)).resolves.toBeUndefined();
  await expect(api.close(second)).rejects.toThrow('was freed while read was using it');
  held.resume();
  await reading;
  expect((await closeFailure(rig)).kinds).toEqual(['release-in-use']);
});

test('opens and overlapping releases of one value add up, whichever are refused', async () => {
  const backend = defineBackend({
    name: 'shared',
    handles: { ref: {} },
    ops: { open: { opens: 'ref', sync: true }, close: { closes: 0 } },
    fake: () => ({ open: () => 7, close: (_ref: number, answer: Promise<void>) => answer }),
  });
  for (let seed = 1; seed <= 300; seed++) {
    const random = new Random(seed);
    const rig = createRig();
    const { api } = await rig.use(backend);
    const pending: (() => Promise<unknown>)[] = [];
    let held = 0;
    const close = (isRefused: boolean) => {
      let answer!: () => void;
      const answered = new Promise<void>((resolve, reject) => {
        answer = isRefused ? () => reject(new Error('busy')) : resolve;
      });
      const closing = api.close(7, answered).catch(() => held++);
      held--;
      pending.push(() => (answer(), closing));
    };
    const answerOne = () => pending.splice(random.below(pending.length), 1)[0]!();
    for (let step = 0; step < 12; step++) {
      const action = random.below(4);
      if (action === 0 && pending.length > 0) await answerOne();
      else if (action > 1 && held > 0) close(random.below(2) === 0);
      else held += Math.sign(api.open());
    }
    while (pending.length > 0) await answerOne();
    // Every other case ends one release short.
    for (let left = held; left > seed % 2; left--) await (close(false), answerOne());
    const kinds = await rig.close().then(
      () => [],
      (error) => error.kinds,
    );
    expect(kinds, `seed ${seed}`).toEqual(held > 0 ? ['leak'] : []);
  }
});
