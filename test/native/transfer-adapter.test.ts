/** The adapter with no seam in front of it. Whatever it is given, the process must survive. */
import { fileURLToPath } from 'node:url';
import { test as base, expect } from 'vitest';
import { createRig } from 'stuntrig';
import type { TransferEngine } from '../../harness/backends/transfer/engine.ts';
import { openRealEngine } from '../../harness/backends/transfer/real/index.ts';
import { Status } from '../../harness/backends/transfer/codes.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { locateAddon } from '../../harness/hardware/addon.ts';
import {
  connect,
  describeDriver,
  type Ends,
  FIRST,
  listOf,
  register,
} from '../backends/transfer/driver-suite.ts';
import { pattern } from '../backends/transfer/pair.ts';
import { needs } from '../support/prerequisites.ts';

const MIB = 1024 * 1024;
const open = (): TransferEngine => openRealEngine(readSettings().nixl).engine;

const test = base.extend<{ driver: TransferEngine }>({
  driver: async ({ skip }, use) => {
    needs(skip, 'addon', 'nixl');
    const driver = open();
    await use(driver);
    driver.close();
  },
});

async function collect(): Promise<void> {
  await using rig = createRig();
  await rig.collect();
}

function request(
  driver: TransferEngine,
  { a, local, remote }: Omit<Ends, 'source' | 'target'>,
): number {
  return driver.createXferReq(a, 'write', listOf(local), listOf(remote), 'b', undefined);
}

/** Moves the memory to a buffer that is garbage at once. */
function detach({ buffer }: Uint8Array): void {
  structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
}

describeDriver(test);

test('what would free memory under NIXL is refused', ({ driver }) => {
  const ends = connect(driver);
  const { a, local, remote } = ends;
  expect(driver.deregisterMem(a, listOf(local, local))).toBe(Status.unsafe);
  expect(driver.registerMem(a, listOf({ addr: 4096, len: 1 }))).toBe(Status.unsafe);
  const req = request(driver, ends);
  expect(driver.deregisterMem(a, listOf(local))).toBe(Status.unsafe);
  driver.releaseXferReq(a, req);

  const own = driver.prepXferDlist(a, '', listOf(local));
  const theirs = driver.prepXferDlist(a, 'b', listOf(remote));
  expect(driver.deregisterMem(a, listOf(local))).toBe(Status.success);
  expect(driver.makeXferReq(a, 'write', own, FIRST, theirs, FIRST)).toBe(Status.unsafe);
});

test('buffers that the caller drops live until the driver closes', async ({ driver }) => {
  const drop = () => {
    const { source, target, ...ends } = connect(driver, 4 * MIB);
    return { ends, source: new WeakRef(source), target: new WeakRef(target) };
  };
  const { ends, source, target } = drop();
  // The peer's old metadata still reaches this memory.
  expect(driver.deregisterMem(ends.b, listOf(ends.remote))).toBe(Status.success);
  await collect();

  const req = request(driver, ends);
  driver.postXferReq(ends.a, req);
  expect(driver.getXferStatus(ends.a, req)).toBe(Status.success);
  expect(Buffer.compare(target.deref()!, pattern(4 * MIB))).toBe(0);

  driver.close();
  await collect();
  expect([source.deref()?.length, target.deref()?.length]).toEqual([undefined, undefined]);
});

test.for(['source', 'target'] as const)(
  'a %s that was detached and collected is never touched',
  async (end, { driver }) => {
    const ends = connect(driver, 64 * MIB);
    const req = request(driver, ends);
    detach(ends[end]);
    await collect();
    expect(driver.postXferReq(ends.a, req)).toBe(Status.detached);
    expect(driver.releaseXferReq(ends.a, req)).toBe(Status.success);
  },
);

test.for(['source', 'target'] as const)(
  'detaching the %s in flight stops every agent for good',
  async (end, { driver }) => {
    const ends = connect(driver, 64 * MIB);
    const req = request(driver, ends);
    driver.holdAll();
    driver.postXferReq(ends.a, req);
    detach(ends[end]);
    await collect();
    driver.resume();
    expect(driver.getNotifs(ends.b)).toBe(Status.detached);
    expect(driver.getXferStatus(ends.a, req)).toBe(Status.detached);
    expect(driver.releaseXferReq(ends.a, req)).toBe(Status.success);
    expect(driver.destroyAgent(ends.a)).toBe(Status.success);
  },
);

test('a resizable buffer that has shrunk is never touched', ({ driver }) => {
  const ends = connect(driver, MIB);
  const Resizable = ArrayBuffer as unknown as new (
    size: number,
    options: object,
  ) => ArrayBuffer & { resize(size: number): void };
  const buffer = new Resizable(MIB, { maxByteLength: MIB });
  const local = register(driver, ends.a, new Uint8Array(buffer, 0, MIB));
  const req = request(driver, { ...ends, local });
  buffer.resize(0);
  expect(driver.postXferReq(ends.a, req)).toBe(Status.detached);
});

test('a driver that is collected unclosed, with or without a flight, does no harm', async ({
  driver,
}) => {
  const abandon = (inFlight: boolean) => {
    const other = open();
    const ends = connect(other);
    const req = request(other, ends);
    if (inFlight) other.postXferReq(ends.a, req);
    return new WeakRef(other);
  };
  const abandoned = [abandon(false), abandon(true)];
  await collect();
  expect(abandoned.map((it) => it.deref())).toEqual([undefined, undefined]);
  const ends = connect(driver);
  const req = request(driver, ends);
  driver.postXferReq(ends.a, req);
  expect(driver.getXferStatus(ends.a, req)).toBe(Status.success);
});

test('close lands what is in flight, and leaves no handle', ({ driver }) => {
  const ends = connect(driver);
  const req = request(driver, ends);
  driver.holdAll();
  driver.postXferReq(ends.a, req);
  driver.close();
  expect(ends.target).toEqual(ends.source);
  expect(driver.getXferStatus(ends.a, req)).toBe(Status.badHandle);
});

test('arguments of the wrong type throw', ({ driver }) => {
  const { a, local } = connect(driver);
  const loose = driver as any;
  expect(() => loose.createAgent(7)).toThrow(TypeError);
  expect(() => loose.createAgent('a\0b')).toThrow(TypeError);
  expect(() => loose.pin(new Float32Array(1))).toThrow(TypeError);
  expect(() => loose.deregisterMem(a, [null])).toThrow(TypeError);
  expect(() => loose.prepXferDlist(a, '', listOf({ addr: -1, len: 1 }))).toThrow(TypeError);
  expect(() => loose.createXferReq(a, 'copy', listOf(local), listOf(local), 'a')).toThrow(
    TypeError,
  );
  expect(() => loose.getNotifs.call({}, a)).toThrow(TypeError);
});

test("a trap in WebAssembly is still an exception once UCX's code is loaded", ({ driver }) => {
  connect(driver);
  // One page of memory, and an export `f` that loads from beyond it.
  const bytes = Buffer.from(
    '0061736d010000000105016000017f030201000503010001070501016600000a0b010900418080082802000b',
    'hex',
  );
  const { Module, Instance } = (globalThis as any).WebAssembly;
  expect(() => new Instance(new Module(bytes)).exports.f()).toThrow(/out of bounds/);
});

test('a file that is not NIXL is named, with the remedy', ({ skip }) => {
  needs(skip, 'addon');
  const notElf = fileURLToPath(import.meta.url);
  expect(() => openRealEngine(notElf)).toThrow(
    /does not load: .*adapter\.test.*\n.*stuntrig setup/,
  );
  expect(() => openRealEngine(locateAddon())).toThrow(/does not export nixl_capi_/);
});
