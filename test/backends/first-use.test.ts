/** In a file of its own, since each side loads only once. */
import { chipBackend, sessionBackend, transferBackend, useClock } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { onTestFinished, vi } from 'vitest';

test("a side loads under Vitest's fake timers", async ({ rig }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  expect((await rig.use(chipBackend)).devices).toContain(0);
});

test('a side loads on virtual time, which stands still meanwhile', async ({ rig }) => {
  useClock(rig);
  const beforeMs = Date.now();
  expect((await rig.use(sessionBackend)).runningHosts()).toBe(0);
  expect(Date.now()).toBe(beforeMs);
});

test('a side loads while a process table stands behind node:fs', async ({ rig, processes }) => {
  processes.intercept();
  expect((await rig.use(transferBackend)).inFlight()).toEqual([]);
});
