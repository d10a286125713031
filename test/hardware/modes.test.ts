import { createRig, defineBackend } from 'stuntrig';
import { expect, vi } from 'vitest';
import { test } from './support.ts';

const backendNamed = (name: string) =>
  defineBackend({
    name,
    ops: { side: { sync: true } },
    fake: () => ({ side: (): string => 'fake' }),
    real: () => ({ side: (): string => 'real' }),
  });

test('each backend opens the side of its own mode', async () => {
  vi.stubEnv('STUNTRIG_MODE', 'fake,codec=hardware');
  await using rig = createRig();
  expect([(await rig.use(backendNamed('store'))).api.side(), rig.mode]).toEqual(['fake', 'fake']);
  expect([(await rig.use(backendNamed('codec'))).api.side(), rig.mode]).toEqual([
    'real',
    'hardware',
  ]);
  await using forced = createRig({ mode: 'fake' });
  expect((await forced.use(backendNamed('codec'))).api.side()).toBe('fake');
});
