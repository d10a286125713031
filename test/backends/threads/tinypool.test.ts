import { processesBackend, threadsBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import Imported from 'tinypool';

const filename = new URL('fixtures/double.mjs', import.meta.url).href;

test.for([
  ['worker_threads', 'loaded'],
  ['worker_threads', 'imported'],
  ['child_process', 'loaded'],
] as const)('tinypool on %s, %s, has no finding', ([runtime, way], { explore }) =>
  explore(
    async (rig) => {
      for (const standIn of [await rig.use(threadsBackend), await rig.use(processesBackend)]) {
        standIn.intercept();
        standIn.mayFail();
      }
      const Tinypool: typeof Imported =
        way === 'loaded' ? (await rig.load('tinypool')).default : Imported;
      const pool = new Tinypool({
        filename,
        runtime,
        minThreads: 1,
        maxThreads: 2,
        useAtomics: false,
      });
      expect(await Promise.all([1, 2, 3].map((it) => pool.run(it)))).toEqual([2, 4, 6]);
      await pool.destroy();
    },
    { runs: 25 },
  ),
);
