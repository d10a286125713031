/** The backend over memory, and a real side, that are not this process's. */
import { describe, expect, test } from 'vitest';
import { check, createRig, type TransferApi } from 'stuntrig';
import { statusNamed } from '../../../harness/backends/transfer/error.ts';
import { FakeTransferEngine } from '../../../harness/backends/transfer/fake.ts';
import type { DescList } from '../../../harness/backends/transfer/lists.ts';
import type { CopyOrder, MemoryOwner } from '../../../harness/backends/transfer/memory-owner.ts';
import { MemoryWatch } from '../../../harness/backends/transfer/memory-watch.ts';
import {
  type SuppliedEngine,
  transferBackendOver,
} from '../../../harness/backends/transfer/supplied.ts';
import { closeFailure } from '../../support/failures.ts';
import { openAgent } from './pair.ts';

const BASE = 0x7f12_3456_0000;
const FD = 900;
const NEAR = { addr: BASE, len: 4 };
const FAR = { addr: BASE + 8, len: 4, memType: 'VRAM', devId: 2 } as const;
const FILE = { addr: 2, len: 4, memType: 'FILE', devId: FD } as const;

/** Another process, with a little memory and one file. */
class Client implements MemoryOwner {
  readonly memory = Uint8Array.of(1, 2, 3, 4, ...new Uint8Array(8));
  readonly file = new Uint8Array(6);
  readonly orders: CopyOrder[] = [];
  isMapped = true;
  isOpen = true;
  defers = false;
  findUnmapped?: NonNullable<MemoryOwner['findUnmapped']>;

  copy(order: CopyOrder) {
    this.orders.push(order);
    if (!this.defers) this.flush();
  }

  flush() {
    for (const { source, target, fail } of this.orders.splice(0)) {
      if (!this.isMapped) fail('unmapped', target.at(0));
      else if (!this.isOpen) fail('closed', target.at(0));
      else this.#view(target).set(this.#view(source));
    }
  }

  identifyFile = (fd: number) => (fd === FD && this.isOpen ? 'the file' : undefined);
  statFile = (path: string) => (path === 'there' ? { size: 6, mode: 1, mtime: 2 } : undefined);
  digest = (list: DescList) => this.#view(list).join();

  #view(list: DescList) {
    expect(list.count).toBe(1);
    const { memType, addr, len } = list.at(0);
    return (
      memType === 'FILE' ? this.file.subarray(addr) : this.memory.subarray(addr - BASE)
    ).subarray(0, len);
  }
}

/** Stands for real bindings: it has only the calls, and its transfers land when they are polled. */
function engineOf(client: Client): SuppliedEngine {
  const inner = new FakeTransferEngine(
    new MemoryWatch({ copy: () => {}, identifyFile: () => '', statFile: () => undefined }),
  );
  const levers =
    /^(pin|\w+Vram|inFlight|hold\w*|resume|land|fail|loseNotif|stickStatus|(kill|restart)Agent)$/;
  const calls = Object.getOwnPropertyNames(FakeTransferEngine.prototype)
    .filter((name) => !levers.test(name))
    .map((name) => [name, (...args: unknown[]) => (inner as any)[name](...args)]);
  return {
    ...Object.fromEntries(calls),
    description: 'the client',
    getXferStatus(agent: number, req: number) {
      if (inner.land(req) === 0) client.memory.copyWithin(8, 0, 4);
      return inner.getXferStatus(agent, req);
    },
    makeConnection: () => statusNamed('NIXL_ERR_CANCELED'),
  };
}

function connect(api: TransferApi) {
  const [a, b] = [openAgent(api, 'a'), openAgent(api, 'b')];
  api.createBackend(a, 'POSIX');
  api.registerMem(a, [NEAR]);
  api.registerMem(a, [FILE]);
  expect(api.registerMem(b, [FAR])).toEqual([FAR]);
  api.loadRemoteMD(a, api.getLocalMD(b));
  const halves = (desc: typeof NEAR) =>
    [0, 2].map((at) => ({ ...desc, addr: desc.addr + at, len: 2 }));
  const toPeer = api.createXferReq(a, 'write', halves(NEAR), halves(FAR), 'b');
  const toFile = api.createXferReq(a, 'write', [NEAR], [FILE], 'a');
  const close = () => {
    for (const req of [toPeer, toFile]) api.releaseXferReq(a, req);
    for (const agent of [a, b]) api.destroyAgent(agent);
  };
  return { a, toPeer, toFile, close };
}

const backendOf = (client: Client) =>
  transferBackendOver({ memory: () => client, engine: () => engineOf(client) });

async function open(options: Parameters<typeof createRig>[0] = {}) {
  const client = new Client();
  const rig = createRig({ mode: 'fake', ...options });
  const transfer = await rig.use(backendOf(client));
  return { client, rig, transfer, api: transfer.api, ...connect(transfer.api) };
}

describe("another's memory", () => {
  test('its owner gets the copies, joined, and answers for its files', async () => {
    const { client, rig, transfer, api, a, toPeer, toFile, close } = await open();
    for (const req of [toPeer, toFile]) {
      api.postXferReq(a, req);
      expect(api.getXferStatus(a, req)).toBe('done');
    }
    expect([...client.memory.subarray(8), ...client.file]).toEqual([1, 2, 3, 4, 0, 0, 1, 2, 3, 4]);
    expect(api.queryMem(a, ['there', 'not'])).toEqual([{ size: 6, mode: 1, mtime: 2 }, undefined]);
    expect(() => api.registerMem(a, [new Uint8Array(1)])).toThrow(/must be \{ addr, len \}/);
    await expect(transfer.allocVram(1)).rejects.toThrow(/belongs to the code under test/);
    close();
    await rig.close();
  });

  test.for([
    ['toPeer', 'isMapped', 'unmapped-memory', /4 registered bytes that req#1 uses had been freed/],
    ['toFile', 'isOpen', 'file-closed', /closed while it was registered, with req#2 in flight/],
  ] as const)(
    '%s: a later answer that %s is false is a finding',
    async ([which, state, kind, text]) => {
      const { client, rig, transfer, api, a, close, ...reqs } = await open();
      client.defers = true;
      api.postXferReq(a, reqs[which]);
      transfer.landTransfer(reqs[which]);
      client[state] = false;
      client.flush();
      expect(() => api.getXferStatus(a, reqs[which])).toThrow(
        expect.objectContaining({ nixlStatus: 'NIXL_ERR_BACKEND' }),
      );
      close();
      const { kinds, message } = await closeFailure(rig);
      expect(kinds).toEqual([kind]);
      expect(message).toMatch(text);
      expect(message).toMatch(/posted .*supplied\.test\.ts/);
    },
  );

  test('a search finds memory that is freed under a released transfer', async () => {
    const { failure } = await check(
      async (rig) => {
        const client = new Client();
        const { api, mayFail } = await rig.use(backendOf(client));
        mayFail();
        const { a, toPeer, close } = connect(api);
        api.postXferReq(a, toPeer);
        await rig.step('free');
        client.isMapped = false;
        close();
      },
      { allow: [{ kind: 'release-in-flight' }] },
    );
    expect(failure?.kinds).toEqual(['unmapped-memory']);
  });

  test('strict asks the owner whether the bytes have changed', async () => {
    const { client, rig, api, a, toFile, close } = await open({ strict: true });
    api.postXferReq(a, toFile);
    client.memory[0] = 9;
    api.getXferStatus(a, toFile);
    close();
    expect((await closeFailure(rig)).kinds).toEqual(['modified-in-flight']);
  });
});

describe('a supplied real side', () => {
  test('makes the calls, behind the same faults and errors', async () => {
    const { client, rig, transfer, api, a, toPeer, close } = await open({ mode: 'hardware' });
    expect(api.postXferReq(a, toPeer)).toBe('in-progress');
    expect(transfer.inFlight()).toEqual([toPeer]);
    expect(api.getXferStatus(a, toPeer)).toBe('done');
    expect([[...client.memory.subarray(8)], transfer.inFlight()]).toEqual([[1, 2, 3, 4], []]);
    expect(() => api.makeConnection(a, 'b')).toThrow(
      expect.objectContaining({ code: 'backend', nixlStatus: 'NIXL_ERR_CANCELED' }),
    );
    transfer.fail('releaseXferReq', { fault: 'stuck' });
    expect(() => api.releaseXferReq(a, toPeer)).toThrow(/injected fault/);
    expect(() => api.getXferStatus(a, toPeer)).toThrow(/getXferStatus failed/);
    expect(() => transfer.holdTransfers()).toThrow(/the client cannot hold a transfer/);
    close();
    await rig.close();
  });

  test('never gets a call that would crash it', async () => {
    const { client, rig, api, a, toPeer, toFile, close } = await open({ mode: 'hardware' });
    expect(() => api.deregisterMem(a, [NEAR])).toThrow(/release-in-use: 4 bytes of DRAM were/);
    client.isOpen = false;
    expect(() => api.postXferReq(a, toFile)).toThrow(/file-closed/);
    client.findUnmapped = (list) => list.at(0);
    expect(() => api.postXferReq(a, toPeer)).toThrow(/unmapped-memory.*before its post/);
    expect(() => api.getXferStatus(a, toPeer)).toThrow(/NOT_POSTED/);
    close();
    expect((await closeFailure(rig)).kinds).toEqual([
      'file-closed',
      'release-in-use',
      'unmapped-memory',
    ]);
  });
});
