import { marks } from 'stuntrig/vitest';
import { expect } from 'vitest';
import { startRun } from './runs.ts';
import { test } from './support.ts';

test.for([
  [{ STUNTRIG_MODE: 'fake' }, ['plain', 'suite > fake', 'quarantined']],
  [{}, ['plain', 'hardware', 'chips on hardware']],
  [{ STUNTRIG_MODE: 'chips=hardware' }, ['plain', 'chips on hardware', 'suite > fake']],
  [{ STUNTRIG_QUARANTINE: 'only' }, ['quarantined']],
] as const)('a hardware configuration with %j runs %j', async ([env, ran]) => {
  const run = startRun(['marked', '--reporter=verbose'], env);
  expect(await run.status, run.output).toBe(0);
  const passed = [...run.output.matchAll(/✓ marked.run.ts > (.*) \d+ms/g)];
  expect(passed.map((match) => match[1])).toEqual(ran);
  expect(run.output.match(/↓ .*\[.+\]/g)).toHaveLength(5 - ran.length);
});

test('the plugin refuses a bad variable before any test starts', async () => {
  const run = startRun(['marked'], { STUNTRIG_DEVICES: '3-1' });
  expect(await run.status).toBe(1);
  expect(run.output).toContain('STUNTRIG_DEVICES is "3-1"');
  expect(run.output).not.toContain('Test Files');
});

test.for([
  [{ device: 2 }, 'no field "device"'],
  [{ devices: 0 }, 'from 1 up'],
  [{ fakeOnly: true }, 'fakeOnly must be a reason'],
  [{ fakeOnly: 'a', hardwareOnly: 'b' }, 'would never run'],
] as const)('marks(%j) is refused', ([given, message]) => {
  expect(() => marks(given as never)).toThrow(message);
});
