/** Real NIXL holds a transfer only while its target is left alone. What needs it must skip. */
import { expect, test } from 'vitest';
import { createRig, transferBackend, type TransferStandIn, type XferReq } from 'stuntrig';
import { Pair } from '../backends/transfer/pair.ts';
import { needs } from '../support/prerequisites.ts';

const CASES: Record<string, (pair: Pair, transfer: TransferStandIn, held: XferReq) => void> = {
  'another transfer to the target': (pair) => pair.run(pair.request()),
  'a notification to the target': ({ api, a }) => api.genNotif(a.agent, 'b', 'x'),
  'landing one of two held transfers': (pair, transfer, held) => {
    transfer.holdTransfers();
    pair.posted();
    transfer.landTransfer(held);
  },
  'failing a transfer part-way': (_pair, transfer, held) => transfer.failTransfer(held),
};

test.for(Object.keys(CASES))('%s is a skip, and lets nothing through', async (name, { skip }) => {
  needs(skip, 'addon', 'nixl');
  const reasons: string[] = [];
  await using rig = createRig({ mode: 'hardware', skip: (reason) => reasons.push(reason) });
  const transfer = await rig.use(transferBackend);
  const pair = new Pair(transfer.api);
  const held = pair.posted();
  transfer.holdTransfer(held);
  expect(() => CASES[name]!(pair, transfer, held)).toThrow(/cannot run in hardware mode/);
  expect(reasons).toEqual([expect.stringContaining('real NIXL')]);
  expect(pair.untouched).toBe(true);
});
