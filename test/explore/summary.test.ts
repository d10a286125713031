import { defineBackend, type Scenario } from 'stuntrig';
import { expect, test, vi } from 'vitest';
import { passes, withRival } from './support.ts';

const backend = defineBackend({
  name: 'disk',
  ops: {
    read: { faults: { busy: {}, gone: { explored: false } }, strictAdds: ['torn reads'] },
    write: { faults: { full: {}, gone: { explored: false } }, strictAdds: ['torn writes'] },
    size: { faults: {} },
  },
});

const reading =
  (...mayFail: string[]): Scenario =>
  async (rig) => {
    const disk: any = await rig.use(backend);
    if (mayFail.length > 0) disk.mayFail(...mayFail);
    await withRival(rig, () => disk.api.read().catch(() => {}));
    await disk.api.size();
  };

async function linesOf(scenario: Scenario, options = {}) {
  return (await passes(scenario, { sameTick: false, ...options })).summary.split('\n').slice(2);
}

test('it names what was left out on the operations that were called, and no others', async () => {
  expect(await linesOf(reading())).toEqual([
    "Faults left out, which `faultSet: 'all'` adds: disk.read:gone.",
    'Left out, which `strict` adds: torn reads.',
  ]);
  expect(await linesOf(reading(), { strict: true, faultSet: 'all' })).toEqual([]);
});

test('it tells faults that never fired from those that mayFail ruled out', async () => {
  expect(await linesOf(reading('read:gone'), { strict: true, faults: 0 })).toEqual([
    'Faults that never fired: disk.read:gone.',
    'Faults left out by `mayFail`: disk.read:busy.',
  ]);
});

test.for([
  [{ faults: 0 }, '0 faults (`faults`)'],
  [{ sameTick: false }, '0 same-tick pairs (`sameTick`)'],
  [{ preemptions: 0 }, '0 preemptions (`preemptions`)'],
] as const)('under %j it prints that bound with its option', async ([options, text]) => {
  expect((await passes(reading(), options)).summary).toContain(text);
  expect((await passes(reading(), { sameTick: 9 })).summary).toContain('No bound cut off');
});

test('it warns of a declared method that no handle had', async () => {
  using warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const declaring = (method: string): Scenario => {
    const llm = defineBackend<any>({
      name: 'llm',
      handles: { context: {} },
      ops: {
        open: { opens: 'context' },
        [method]: { uses: 'this' },
        free: { closes: 'this' },
      } as any,
      fake: () => ({ open: async () => ({ async decode() {}, async free() {} }) }),
    });
    return async (rig) => {
      const context = await (await rig.use(llm)).api.open();
      await withRival(rig, () => context.decode());
      await context.free();
    };
  };
  expect((await passes(declaring('decode'), { faults: 0 })).summary).not.toContain('Warning');
  const text = /declares the method decod, but no handle had it.*Did you mean decode\?/;
  expect((await passes(declaring('decod'), { faults: 0 })).summary).toMatch(text);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(text)]]);
});
