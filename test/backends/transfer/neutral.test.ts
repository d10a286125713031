/** Bugs of NIXL's users, each found by a scenario that asserts nothing and names no fault. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Rig, transferBackend, TransferError, type XferReq } from 'stuntrig';
import { expect, test } from 'vitest';
import { failureOf, passes } from '../../explore/support.ts';
import { Pair, part, pattern } from './pair.ts';

type Host = (pair: Pair, fixed: boolean) => (slot: number) => Promise<void>;

/** Two operations at once, and then one more that must work. */
const neutral = (host: Host, fixed: boolean) => async (rig: Rig) => {
  const { api } = await rig.use(transferBackend);
  const pair = await rig.withoutFaults(() => new Pair(api, 16));
  const operate = host(pair, fixed);
  const actors = { first: () => operate(0), second: () => operate(1) };
  await rig.concurrently(actors, { mayReject: [TransferError] });
  await rig.withoutFaults(() => operate(2));
  pair.close();
};

const slotOf = (party: Pair['a'], slot: number) => [part(party.desc, 4 * slot, 4)];

function write({ api, a, b }: Pair, slot: number, local = slotOf(a, slot)): XferReq {
  return api.createXferReq(a.agent, 'write', local, slotOf(b, slot), 'b');
}

async function complete(pair: Pair, req: XferReq): Promise<void> {
  try {
    pair.api.postXferReq(pair.a.agent, req);
    while (pair.status(req) !== 'done') await sleep(1);
  } finally {
    pair.release(req);
  }
}

const neverDeregisters: Host = (pair, fixed) => async (slot) => {
  const descs = pair.api.registerMem(pair.a.agent, [pattern(4)]);
  try {
    await complete(pair, write(pair, slot, descs));
  } finally {
    if (fixed) pair.api.deregisterMem(pair.a.agent, descs);
  }
};

const deregistersOnSuccess: Host = (pair, fixed) => async (slot) => {
  const descs = pair.api.registerMem(pair.a.agent, [pattern(4)]);
  let isSent = false;
  try {
    await complete(pair, write(pair, slot, descs));
    isSent = true;
  } finally {
    if (isSent || fixed) pair.api.deregisterMem(pair.a.agent, descs);
  }
};

const sharesStagingBuffer: Host = (pair, fixed) => async (slot) => {
  const staging = fixed ? slot : 0;
  pair.a.bytes[4 * staging] = 100 + slot;
  await complete(pair, write(pair, slot, slotOf(pair.a, staging)));
};

const refreshesMetadata: Host = (pair, fixed) => {
  let users = 0;
  return async (slot) => {
    const { api, a } = pair;
    if ((users === 0 || !fixed) && api.checkRemoteMD(a.agent, 'b'))
      api.invalidateRemoteMD(a.agent, 'b');
    pair.reload();
    users++;
    try {
      await complete(pair, write(pair, slot));
    } finally {
      users--;
    }
  };
};

/** An operation has two transfers, and gives its block back when the first of them fails. */
const freesOnFirstError: Host = (pair, fixed) => {
  const free = [1, 0];
  return async () => {
    const block = free.pop()!;
    const halves = [0, 1].map(async (half) => complete(pair, write(pair, 2 * block + half)));
    await Promise.all(halves)
      .finally(() => fixed && Promise.allSettled(halves))
      .finally(() => free.push(block));
  };
};

const evictsUnderReader: Host = (pair, fixed) => async (slot) => {
  const { api, a, b } = pair;
  const descs = api.registerMem(b.agent, [pattern(4)]);
  const read = async () => {
    pair.reload();
    await complete(pair, api.createXferReq(a.agent, 'read', slotOf(a, slot), descs, 'b'));
  };
  const reading = read();
  await Promise.race([reading, ...(fixed ? [] : [sleep(50)])]).catch(() => {});
  api.deregisterMem(b.agent, descs);
  await reading;
};

test.for<[string, string, Host]>([
  ['objects are never deregistered', 'registration-leak', neverDeregisters],
  ['an error path keeps its registration', 'registration-leak', deregistersOnSuccess],
  ['a staging buffer is refilled under a transfer', 'modified-in-flight', sharesStagingBuffer],
  ['metadata is refreshed under a sibling', 'invalidated-in-flight', refreshesMetadata],
  ['a block is reused while its other half flies', 'overlapping-transfers', freesOnFirstError],
  ['a lease expires under a reader', 'deregistered-in-flight', evictsUnderReader],
])('%s', async ([, kind, host]) => {
  const options = { strict: true, seed: 1, shrink: false };
  expect((await failureOf(neutral(host, false), options)).kinds).toContain(kind);
  await passes(neutral(host, true), { ...options, runs: 300 });
});

test('a job that a refused release loses is found once all faults are allowed', async () => {
  const scenario = (fixed: boolean) => async (rig: Rig) => {
    const { api } = await rig.use(transferBackend);
    const { pair, req } = await rig.withoutFaults(async () => {
      const made = new Pair(api, 4);
      const posted = made.posted();
      await rig.idle();
      return { pair: made, req: posted };
    });
    pair.wait(req);
    await new Promise<void>((resolve) => {
      const finish = () => {
        try {
          pair.release(req);
          resolve();
        } catch {
          if (fixed) setTimeout(finish, 1);
        }
      };
      finish();
    });
    pair.close();
  };
  const options = { strict: true, faultSet: 'all', strategy: 'exhaustive' } as const;
  expect((await failureOf(scenario(false), options)).kinds).toEqual(['deadlock']);
  await passes(scenario(true), options);
});

test('a sender that never reconnects does not work again after its peer has restarted', async () => {
  const scenario = (fixed: boolean) => async (rig: Rig) => {
    const { api, mayFail } = await rig.use(transferBackend);
    // No code works again after `peerDies`, which `faultSet: 'all'` would also try.
    mayFail('postXferReq', 'postXferReq:peerRestarts');
    const pair = new Pair(api, 4);
    await complete(pair, pair.request()).catch(() => {
      if (!fixed) return;
      api.invalidateRemoteMD(pair.a.agent, 'b');
      pair.reload();
    });
    await rig.withoutFaults(() => complete(pair, pair.request()));
    pair.close();
  };
  expect((await failureOf(scenario(false), { strict: true })).report).toContain('peerRestarts');
  await passes(scenario(true), { strict: true, runs: 300 });
});
