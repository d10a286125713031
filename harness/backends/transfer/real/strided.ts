import { Status } from '../codes.ts';
import type { TransferEngine } from '../engine.ts';
import { StridedList } from '../lists.ts';

/** The C API has no strided lists. NIXL is asked about each whole run, and then given its blocks. */
export function expandStridedLists(engine: TransferEngine): void {
  const prepare = engine.prepXferDlist.bind(engine);
  const value: TransferEngine['prepXferDlist'] = (agent, peer, descs, backends) => {
    if (!(descs instanceof StridedList)) return prepare(agent, peer, descs, backends);
    const spans = descs.isWellFormed ? descs.spans() : descs.pick([]);
    const trial = prepare(agent, peer, spans, backends);
    if (trial < Status.success) return trial;
    engine.releasedDlistH(agent, trial);
    return prepare(agent, peer, descs.expand(), backends);
  };
  Object.defineProperty(engine, 'prepXferDlist', { value });
}
