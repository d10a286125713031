/** What both drivers must do by themselves, with no seam to check the handles. */
import { expect, type TestAPI } from 'vitest';
import type { XferDesc } from 'stuntrig';
import type { TransferEngine } from '../../../harness/backends/transfer/engine.ts';
import { Status } from '../../../harness/backends/transfer/codes.ts';
import { DescList } from '../../../harness/backends/transfer/lists.ts';
import { pattern, SIZE } from './pair.ts';

export interface Ends {
  readonly a: number;
  readonly b: number;
  readonly source: Uint8Array;
  readonly target: Uint8Array;
  readonly local: XferDesc;
  readonly remote: XferDesc;
}

export const FIRST = Float64Array.of(0);

export function listOf(...descs: XferDesc[]): DescList {
  return DescList.of(descs.map((it) => ({ ...it, memType: it.memType ?? 'DRAM', devId: 0 })));
}

export function register(driver: TransferEngine, agent: number, bytes: Uint8Array): XferDesc {
  const desc = { addr: driver.pin(bytes), len: bytes.length };
  expect(driver.registerMem(agent, listOf(desc))).toBe(Status.success);
  return desc;
}

export function connect(driver: TransferEngine, size = SIZE): Ends {
  const open = (name: string, bytes: Uint8Array) => {
    const agent = driver.createAgent(name);
    driver.createBackend(agent, 'UCX');
    return [agent, register(driver, agent, bytes)] as const;
  };
  const [source, target] = [pattern(size), new Uint8Array(size)];
  const [[a, local], [b, remote]] = [open('a', source), open('b', target)];
  driver.loadRemoteMD(a, driver.getLocalMD(b) as Uint8Array);
  return { a, b, source, target, local, remote };
}

function withChildren(driver: TransferEngine) {
  const ends = connect(driver);
  const { a, local, remote } = ends;
  const own = driver.prepXferDlist(a, '', listOf(local));
  const theirs = driver.prepXferDlist(a, 'b', listOf(remote));
  const make = () => driver.makeXferReq(a, 'write', own, FIRST, theirs, FIRST);
  return { ...ends, own, theirs, make, req: make() };
}

const REQUEST_CALLS = [
  'postXferReq',
  'getXferStatus',
  'getXferTelemetry',
  'queryXferBackend',
  'releaseXferReq',
] as const;
const REQUEST_CONTROLS = ['hold', 'land', 'loseNotif', 'stickStatus'] as const;
const AGENT_CALLS = [
  'destroyAgent',
  'killAgent',
  'restartAgent',
  'getLocalMD',
  'getNotifs',
  'getAvailPlugins',
] as const;

export function describeDriver(test: TestAPI<{ driver: TransferEngine }>): void {
  test('a forged handle finds nothing', ({ driver }) => {
    const { a, own, req, local } = withChildren(driver);
    const near = [req + 0.5, req + 2 ** 32, String(req), a + 0.5, a + 2 ** 32];
    for (const forged of [0, -1, 0xdead, NaN, Infinity, null, {}, ...near] as number[]) {
      const statuses = [
        ...REQUEST_CALLS.flatMap((op) => [driver[op](a, forged), driver[op](forged, req)]),
        ...[...REQUEST_CONTROLS, ...AGENT_CALLS].map((op) => driver[op](forged)),
        driver.releasedDlistH(a, forged),
        driver.makeXferReq(a, 'read', own, FIRST, forged, FIRST),
        driver.registerMem(forged, listOf(local)),
        driver.genNotif(forged, 'b', pattern()),
      ];
      expect(new Set(statuses)).toEqual(new Set([Status.badHandle]));
    }
  });

  test('nor does one of another kind, or of another agent', ({ driver }) => {
    const { a, b, own, req } = withChildren(driver);
    for (const op of REQUEST_CALLS) {
      expect([driver[op](a, own), driver[op](b, req)]).toEqual([
        Status.badHandle,
        Status.badHandle,
      ]);
    }
    expect(driver.releasedDlistH(a, req)).toBe(Status.badHandle);
    expect(driver.releasedDlistH(b, own)).toBe(Status.badHandle);
    expect(driver.destroyAgent(req)).toBe(Status.badHandle);
  });

  test('nor does a released one, whose number is never issued again', ({ driver }) => {
    const { a, own, req, make } = withChildren(driver);
    expect(driver.releaseXferReq(a, req)).toBe(Status.success);
    expect(make()).toBeGreaterThan(req);
    for (const op of REQUEST_CALLS) expect(driver[op](a, req)).toBe(Status.badHandle);
    expect(driver.releasedDlistH(a, own)).toBe(Status.success);
    expect([driver.releasedDlistH(a, own), make()]).toEqual([Status.badHandle, Status.badHandle]);
  });

  test('destroying an agent lands its transfers, and ends its children', ({ driver }) => {
    const { a, own, req, source, target } = withChildren(driver);
    driver.holdAll();
    expect(driver.postXferReq(a, req)).toBe(Status.inProgress);
    expect(driver.destroyAgent(a)).toBe(Status.success);
    expect(target).toEqual(source);
    for (const op of REQUEST_CALLS) expect(driver[op](a, req)).toBe(Status.badHandle);
    expect(driver.releasedDlistH(a, own)).toBe(Status.badHandle);
    expect(driver.destroyAgent(a)).toBe(Status.badHandle);
  });

  test('requests and lists from before a reload fail, and can be released', ({ driver }) => {
    const { a, b, theirs, req, make } = withChildren(driver);
    driver.invalidateRemoteMD(a, 'b');
    driver.loadRemoteMD(a, driver.getLocalMD(b) as Uint8Array);
    expect([driver.postXferReq(a, req), make()]).toEqual([Status.notFound, Status.notFound]);
    expect(driver.releaseXferReq(a, req)).toBe(Status.success);
    expect(driver.releasedDlistH(a, theirs)).toBe(Status.success);
  });
}
