/** 1 MiB writes between two agents on real NIXL, through the seam and from plain C++. */
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createRig, type TransferApi, transferBackend } from 'stuntrig';
import { NATIVE_SOURCE_DIR } from '../../harness/hardware/addon.ts';
import { locateNixl } from '../../harness/backends/transfer/real/library.ts';
import { configureUcx } from '../../harness/backends/transfer/real/ucx.ts';
import { openInstallDir } from '../../harness/cli/project.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { openParty, part } from '../backends/transfer/pair.ts';
import { median, printRow } from './rounds.ts';

const MIB = 1024 * 1024;
const PAGE_BYTES = 4096;
const WARM_UP_ROUNDS = 15;
const ROUNDS = 41;
const WORKLOADS = [
  { name: 'one request posted again and again', requests: 1, posts: 200 },
  { name: 'a new request for each', requests: 200, posts: 1 },
];

function compileBaseline(): string {
  const program = join(openInstallDir(), 'nixl-baseline');
  const sources = [
    join(import.meta.dirname, 'nixl-baseline.cpp'),
    ...['nixl.cpp', 'environment.cpp'].map((file) => join(NATIVE_SOURCE_DIR, 'transfer', file)),
  ];
  const flags = ['-std=c++17', '-O3', '-Wall', '-Werror', `-I${NATIVE_SOURCE_DIR}`];
  execFileSync('c++', [...flags, ...sources, '-ldl', '-o', program], { stdio: 'inherit' });
  return program;
}

/**
 * Both sides' buffers start in the middle of a page. Near its start, the kernel's copy into a socket
 * runs at a third of the speed on some AMD CPUs, which would hide the seam's cost.
 */
function openAligned(api: TransferApi, name: string, fill: number) {
  const { agent, bytes, desc } = openParty(api, name, new Uint8Array(MIB + PAGE_BYTES).fill(fill));
  const offset = PAGE_BYTES - ((desc.addr + PAGE_BYTES / 2) % PAGE_BYTES);
  return { agent, bytes: bytes.subarray(offset, offset + MIB), desc: part(desc, offset, MIB) };
}

export async function run(): Promise<void> {
  const library = locateNixl(readSettings().nixl);
  await using rig = createRig({ mode: 'hardware' });
  const { api } = await rig.use(transferBackend);
  const [a, b] = [openAligned(api, 'a', 1), openAligned(api, 'b', 0)];
  api.loadRemoteMD(a.agent, api.getLocalMD(b.agent));

  function transfer(posts: number): void {
    const req = api.createXferReq(a.agent, 'write', [a.desc], [b.desc], 'b');
    while (posts-- > 0) {
      let status = api.postXferReq(a.agent, req);
      while (status === 'in-progress') status = api.getXferStatus(a.agent, req);
    }
    api.releaseXferReq(a.agent, req);
  }

  const { loadVariables, engineConfig } = configureUcx();
  const baseline = spawn(compileBaseline(), [library, String(MIB), engineConfig], {
    env: { ...process.env, ...loadVariables },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(baseline, 'exit');
  const replies = createInterface(baseline.stdout)[Symbol.asyncIterator]();

  // The baseline keeps its own time, so that waking it does not count against it.
  for (const { name, requests, posts } of WORKLOADS) {
    const rounds: { kit: number; plain: number }[] = [];
    for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      const start = performance.now();
      for (let count = 0; count < requests; count++) transfer(posts);
      const kit = (performance.now() - start) / 1000;
      baseline.stdin.write(`${requests} ${posts}\n`);
      const plain = Number((await replies.next()).value);
      if (round >= 0) rounds.push({ kit, plain });
    }
    const rate = (side: 'kit' | 'plain') =>
      ((requests * posts) / median(rounds.map((it) => it[side]))).toFixed(0);
    const ratio = median(rounds.map((it) => it.plain / it.kit));
    const detail = `${rate('kit')} MiB/s against ${rate('plain')} MiB/s from C++`;
    printRow(`1 MiB transfers on real NIXL, ${name}`, ratio, '0.9× or more', detail);
  }

  baseline.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  assert.deepEqual(b.bytes, a.bytes);
  api.destroyAgent(a.agent);
  api.destroyAgent(b.agent);
}
