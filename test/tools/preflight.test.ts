import { fakeGauge, preflight } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { beforeEach, vi } from 'vitest';
import { scratchDir } from '../support/scratch.ts';
import { GIB } from '../hardware/support.ts';

const engine = { pid: 41, usedBytes: 12 * GIB, command: 'llama-server --port 1' };

// Another test process may hold a real lock, which the report would name.
beforeEach(() => {
  vi.stubEnv('STUNTRIG_LOCK_DIR', scratchDir());
  return () => vi.unstubAllEnvs();
});

test('it waits until a holder lets go', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const gauge = fakeGauge([0]);
  gauge.setHolders(0, [engine]);
  const done = vi.fn();
  void preflight({ gauge, minFree: '8 GiB' }).then(done);
  await vi.advanceTimersByTimeAsync(59_000);
  expect(done).not.toHaveBeenCalled();
  gauge.setHolders(0, []);
  await vi.advanceTimersByTimeAsync(500);
  expect(done.mock.lastCall).toMatchObject([{ verdict: 'ready' }]);
});

test('it lists the holders of the devices that are short, largest first, as text', async () => {
  const gauge = fakeGauge([0, 1]);
  gauge.setHolders(0, [{ pid: 7, usedBytes: 1024 }]);
  gauge.setHolders(1, [{ pid: 9, command: 'x\u001B[2J' }, engine]);
  const { verdict, report } = await preflight({ gauge, timeoutMs: 0 });
  expect(verdict).toBe('short');
  expect(report.split('\n').slice(1)).toEqual([
    'device 0: 16 GiB of 16 GiB free',
    'device 1: 4 GiB of 16 GiB free, needs 14.4 GiB',
    '  pid 41        12 GiB  llama-server --port 1',
    '  pid 9   size unknown  x\\u001b[2J',
  ]);
});

test.for([
  [4 * GIB, 'ready'],
  [4 * GIB + 1, 'short'],
  ['25%', 'ready'],
  ['25.1 %', 'short'],
] as const)('with 4 of 16 GiB free, a need of %s is %s', async ([minFree, verdict]) => {
  const gauge = fakeGauge([0]);
  gauge.setMemory(0, { totalBytes: 16 * GIB, usedBytes: 12 * GIB });
  expect(await preflight({ gauge, minFree, timeoutMs: 0 })).toMatchObject({ verdict });
});

test('what cannot be measured is not short, and is not waited for', async () => {
  const gauge = fakeGauge([0, 1]);
  gauge.setMemory(1, 'GPU is lost');
  const { verdict, report } = await preflight({ gauge, timeoutMs: 1e9 });
  expect(verdict).toBe('unmeasured');
  expect(report).toContain('device 1: cannot measure: GPU is lost');
  expect(await preflight({ gauge, count: 1 })).toMatchObject({ verdict: 'ready' });
  expect(await preflight({ gauge, devices: [0] })).toMatchObject({ verdict: 'ready' });
  gauge.setHolders(0, [engine]);
  expect(await preflight({ gauge, timeoutMs: 0 })).toMatchObject({ verdict: 'short' });
});

test('more than the card has fails without a wait', async () => {
  const { report } = await preflight({ gauge: fakeGauge([0]), minFree: '1TiB', timeoutMs: 1e9 });
  expect(report).toContain('needs 1 TiB, which is more than it has');
});

test.for([
  [{ devices: [3] }, 'names device 3, but the fake gauge has: 0, 1'],
  [{ count: 3 }, 'cannot find 3 devices among 2'],
  [{ devices: [] }, 'cannot find 1 device among 0'],
  [{ minFree: '101%' }, "minFree is '101%'"],
  [{ minFree: -1 }, 'minFree is -1'],
] as const)('%j is refused', async ([options, message]) => {
  await expect(preflight({ gauge: fakeGauge([0, 1]), ...options })).rejects.toThrow(message);
});
