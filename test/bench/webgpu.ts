/** A small WebGPU test on the fake, rig and all, beside the same on bare Dawn. */
import assert from 'node:assert/strict';
import { createRig, webgpuBackend } from 'stuntrig';
import { findDawn, openDawn } from '../../harness/backends/webgpu/real/library.ts';
import { compare, printRow } from './rounds.ts';

const [MAP_READ, COPY_SRC, COPY_DST] = [1, 4, 8];

async function readBack(gpu: GPU): Promise<void> {
  const device = await (await gpu.requestAdapter())!.requestDevice();
  const source = device.createBuffer({ size: 16, usage: COPY_SRC | COPY_DST });
  const staging = device.createBuffer({ size: 16, usage: MAP_READ | COPY_DST });
  device.queue.writeBuffer(source, 0, Uint32Array.of(1, 2, 3, 4));
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(source, 0, staging, 0, 16);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(MAP_READ);
  assert.equal(new Uint32Array(staging.getMappedRange())[3], 4);
  device.destroy();
}

async function inRig(mode: 'fake' | 'hardware'): Promise<void> {
  const rig = createRig({ mode });
  await readBack((await rig.use(webgpuBackend)).api);
  await rig.close();
}

function times(count: number, test: () => Promise<void>): () => Promise<number> {
  return async () => {
    for (let done = 0; done < count; done++) await test();
    return count;
  };
}

export async function run(): Promise<void> {
  if (findDawn() === undefined) {
    return console.log('WebGPU: skipped, since Dawn is missing. Run `npm run setup:hardware`.');
  }
  const { gpu, description } = await openDawn();
  for (const [name, onDawn] of [
    ['in hardware mode', () => inRig('hardware')],
    ['on bare Dawn', () => readBack(gpu)],
  ] as const) {
    const { subjectUs, baselineUs, costRatio } = await compare(
      times(1000, () => inRig('fake')),
      times(50, onDawn),
    );
    printRow(
      `Speed of a WebGPU test on the fake, against the same ${name}`,
      1 / costRatio,
      'at least 20',
      `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs; ${description}`,
    );
  }
}
