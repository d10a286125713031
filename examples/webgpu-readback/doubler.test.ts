import { checkMutants } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { Doubler } from './doubler.ts';
import { DOUBLER, RING } from './mutants.ts';
import { standIn, threeAtOnce } from './scenarios.ts';

const timeout = 240_000;

test('five callers share two staging buffers', async ({ webgpu }) => {
  standIn(webgpu);
  const doubler = new Doubler(2);
  const results = await Promise.all([1, 2, 3, 4, 5].map((it) => doubler.double([it, 10])));
  expect(results.join(' ')).toBe('2,20 4,20 6,20 8,20 10,20');
  expect(webgpu.memoryInUse()).toBe(2 * 1024);
  await doubler.close();
});

test('a read that a loss cuts short is done again on a new device', async ({ webgpu }) => {
  standIn(webgpu);
  const doubler = new Doubler();
  const map = webgpu.hold('mapAsync');
  const result = doubler.double([21]);
  await map.reached;
  webgpu.loseDevice(webgpu.liveDevices()[0]);
  map.resume();
  expect(await result).toEqual([42]);
  expect(webgpu.calls('requestDevice')).toHaveLength(2);
  await doubler.close();
});

test('it gives up on a machine that loses every device', async ({ webgpu }) => {
  standIn(webgpu);
  webgpu.fail('submit', { fault: 'lost', times: 3 });
  await expect(new Doubler().double([1])).rejects.toMatchObject({ name: 'AbortError' });
});

test('a full memory is an error, and passes', async ({ webgpu }) => {
  standIn(webgpu);
  const doubler = new Doubler();
  webgpu.fail('createBuffer', { fault: 'outOfMemory' });
  await expect(doubler.double([1])).rejects.toThrow('out of memory');
  expect(await doubler.double([1])).toEqual([2]);
  await doubler.close();
});

test('three callers are safe under any two faults', { timeout }, async ({ explore }) => {
  await explore((rig) => threeAtOnce(rig, new Doubler(1)), { faults: 2, runs: 1000 });
});

test('the search catches every mutant', { timeout }, async ({ skip }) => {
  expect(await checkMutants({ ...RING, skip })).toHaveLength(4);
  expect(await checkMutants({ ...DOUBLER, skip })).toHaveLength(6);
});
