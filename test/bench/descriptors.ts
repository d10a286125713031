/** A transfer of 100,000 scattered descriptors on the fake, against passing its lists as JSON. */
import { createRig, transferBackend } from 'stuntrig';
import { Pair } from '../backends/transfer/pair.ts';
import { compare, printRow } from './rounds.ts';

const COUNT = 100_000;
const BLOCK_BYTES = 16;

/** Every second block, so that no two can be joined. */
function rowsFrom(addr: number): number[][] {
  return Array.from({ length: COUNT }, (_, at) => [addr + 2 * at * BLOCK_BYTES, BLOCK_BYTES, 0]);
}

export async function run(): Promise<void> {
  for (const strict of [false, true]) {
    await using rig = createRig({ mode: 'fake', strict });
    const { api } = await rig.use(transferBackend);
    const pair = new Pair(api, 2 * COUNT * BLOCK_BYTES);
    const rows = [rowsFrom(pair.a.desc.addr), rowsFrom(pair.b.desc.addr)];
    const [local, remote] = rows.map((it) => ({
      memType: 'DRAM' as const,
      packed: BigUint64Array.from(it.flat(), BigInt),
    }));
    const create = () => api.createXferReq(pair.a.agent, 'write', local, remote, 'b');
    const asJson = () => JSON.parse(JSON.stringify(rows)).length / rows.length;
    for (const [name, use] of [
      ['created and released', () => pair.release(create())],
      ['created, moved and released', () => pair.run(create())],
    ] as const) {
      const { costRatio, subjectUs } = await compare(() => (use(), 1), asJson);
      const measure = `100,000 packed descriptors ${name}${strict ? ', strict' : ''}`;
      printRow(measure, costRatio, 'none set', `${(subjectUs / 1000).toFixed(1)} ms`);
    }
    pair.close();
  }
}
