import { type FailureKind, type Rig, TransferError } from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import { locateNixl, readNixlVersion } from '../../../harness/backends/transfer/real/library.ts';
import { readSettings } from '../../../harness/core/settings.ts';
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

/** Before 1.5, NIXL gives other errors, and invalidates a dead peer when a transfer to it fails. */
export function isOlderNixl(): boolean {
  const { mode, nixl } = readSettings();
  return mode === 'hardware' && /^1\.[34]\./.test(readNixlVersion(locateNixl(nixl)) ?? '');
}

export function fails(call: () => unknown): void {
  expect(call).toThrow(TransferError);
}

/** The seam must stop the call, and record it under that kind. */
export function refused(rig: Rig, kind: FailureKind, call: () => unknown): void {
  rig.ledger.expect(kind);
  expect(call).toThrow(expect.objectContaining({ name: 'Misuse', kind }));
}

/** The precise error without its prefix, and then the code. */
export function errorOf(call: () => unknown): string | undefined {
  try {
    call();
    return undefined;
  } catch (error) {
    if (!(error instanceof TransferError)) throw error;
    return `${error.nixlStatus?.replace('NIXL_ERR_', '')}, ${error.code}`;
  }
}
