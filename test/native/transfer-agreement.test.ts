/** Seeded random calls, valid and not, must have the same outcomes on the fake and on real NIXL. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createRig,
  Misuse,
  transferBackend,
  TransferError,
  type TransferStandIn,
  type XferDlist,
  type XferReq,
} from 'stuntrig';
import { type Mode, readSettings } from '../../harness/core/settings.ts';
import { openParty, type Party, part, pattern } from '../backends/transfer/pair.ts';
import { needs } from '../support/prerequisites.ts';

const NAMES = ['a', 'b'] as const;
const BLOCKS = 4;
const BLOCK_BYTES = 8;

/** Each step reads its choices from small numbers, so that both sides make the same ones. */
class Run {
  readonly #transfer: TransferStandIn;
  readonly #parties: Party[];
  readonly #metadata: Uint8Array[];
  readonly #reqs: [Party, XferReq][] = [];
  readonly #dlists: XferDlist[] = [];

  constructor(transfer: TransferStandIn) {
    const { api } = (this.#transfer = transfer);
    this.#parties = NAMES.map((name, index) =>
      openParty(
        api,
        name,
        pattern(BLOCKS * BLOCK_BYTES).map((byte) => byte + 100 * index),
      ),
    );
    this.#metadata = this.#parties.map(({ agent }) => api.getLocalMD(agent));
    this.#parties.forEach(({ agent }, index) =>
      api.loadRemoteMD(agent, this.#metadata[1 - index]!),
    );
  }

  get memory(): number[][] {
    return this.#parties.map(({ bytes }) => [...bytes]);
  }

  step([action, who, x, y]: Choices): unknown {
    const transfer = this.#transfer;
    const { api } = transfer;
    const me = who % 4 === 3 ? 1 : 0;
    const other = who > 13 ? me : 1 - me;
    const [party, peer, peerName] = [this.#parties[me]!, this.#parties[other]!, NAMES[other]!];
    const { agent } = party;
    const block = ({ desc }: Party, index: number) =>
      part(desc, (index % BLOCKS) * BLOCK_BYTES, BLOCK_BYTES);
    const [owner, req] = this.#reqs.at(-1 - (x % 2)) ?? this.#reqs[0] ?? [party, 0 as XferReq];
    const op = y % 2 === 0 ? 'write' : 'read';
    const options = { notif: x % 4 === 0 ? undefined : `n${y}` };
    const create = () =>
      this.#reqs.push([
        party,
        api.createXferReq(agent, op, [block(party, x)], [block(peer, x + 1)], peerName, options),
      ]);
    const post = () => api.postXferReq(owner.agent, req);
    const status = () => api.getXferStatus(owner.agent, req);
    const reload = () =>
      api.loadRemoteMD(agent, (this.#metadata[other] = api.getLocalMD(peer.agent)));
    const dlist = (back: number) => this.#dlists.at(-back) ?? (0 as XferDlist);
    const actions = [
      create,
      create,
      create,
      post,
      post,
      post,
      post,
      post,
      status,
      status,
      status,
      reload,
      reload,
      () => api.releaseXferReq(owner.agent, req),
      () =>
        this.#dlists.push(
          api.prepXferDlist(agent, '', [block(party, 0)]),
          api.prepXferDlist(agent, peerName, [block(peer, 1)]),
        ),
      () =>
        this.#reqs.push([
          party,
          api.makeXferReq(agent, op, dlist(2), [x > 13 ? 1 : 0], dlist(1), [0], options),
        ]),
      () => api.releasedDlistH(agent, dlist(1 + (x % 2))),
      () => api.registerMem(agent, [party.bytes]).length,
      () => api.deregisterMem(agent, x > 11 ? [party.desc, block(party, 0)] : [party.desc]),
      () => api.loadRemoteMD(agent, this.#metadata[other]!),
      () => api.invalidateRemoteMD(agent, peerName),
      () => api.checkRemoteMD(agent, peerName, x % 2 === 0 ? [] : [block(peer, y)]),
      () => api.genNotif(agent, peerName, `g${y}`),
      () => api.getNotifs(peer.agent),
      () => api.getNotifs(peer.agent),
      // Straight after a post, this strikes a transfer in flight.
      () => [post(), transfer.restartAgent(peer.agent)],
      () => (x > 9 ? transfer.killAgent(peer.agent) : transfer.restartAgent(peer.agent)),
      () => (x > 9 ? transfer.stickStatus(req) : transfer.loseNotif(req)),
      () => (x > 11 ? api.destroyAgent(peer.agent) : transfer.inFlight()),
    ];
    return actions[action % actions.length]!();
  }
}

type Choices = [action: number, who: number, x: number, y: number];

async function outcomes(mode: Mode, steps: Choices[]): Promise<unknown[]> {
  const rig = createRig({ mode });
  const run = new Run(await rig.use(transferBackend));
  const seen = steps.map((choices) => {
    try {
      return [run.step(choices), run.memory];
    } catch (error) {
      if (error instanceof TransferError) return [`${error.op} failed`, run.memory];
      if (error instanceof Misuse) return error.kind;
      if ((error as Error).name === 'UsageError') return String(error);
      throw error;
    }
  });
  return [...seen, await rig.close().catch((failure: { kinds: unknown }) => failure.kinds)];
}

test('the fake and real NIXL agree on random calls', async ({ skip }) => {
  needs(skip, 'addon', 'nixl');
  const small = fc.noBias(fc.nat(15));
  const step = fc.tuple(fc.noBias(fc.nat(9999)), small, small, small);
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 80, size: 'max' }),
    async (steps) => {
      expect(await outcomes('fake', steps)).toEqual(await outcomes('hardware', steps));
    },
  );
  await fc.assert(property, { seed: readSettings().seed ?? 1, numRuns: 40 });
});
