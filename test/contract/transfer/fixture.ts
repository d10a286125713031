import { type FailureKind, type Rig, TransferError } from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import { Pair } from '../../backends/transfer/pair.ts';

export const MIB = 1024 * 1024;

export const test = base.extend<{ pair: Pair }>({
  pair: async ({ transfer }, use) => {
    const pair = new Pair(transfer.api);
    await use(pair);
    const destroyed = transfer.calls('destroyAgent').filter((it) => it.status === 'returned');
    for (const { agent } of [pair.a, pair.b]) {
      if (!destroyed.some((it) => it.args[0] === agent)) transfer.api.destroyAgent(agent);
    }
  },
});

export function fails(call: () => unknown): void {
  expect(call).toThrow(TransferError);
}

/** The seam must stop the call, and record it under that kind. */
export function refused(rig: Rig, kind: FailureKind, call: () => unknown): void {
  rig.ledger.expect(kind);
  expect(call).toThrow(expect.objectContaining({ name: 'Misuse', kind }));
}
