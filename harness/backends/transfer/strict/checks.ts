/**
 * What `strict` adds: calls that NIXL accepts, and that corrupt data or use up memory all the same.
 * This follows the calls, and leaves the judging to `Flights` and `Registrations`.
 */
import type { Objection } from '../../../backend.ts';
import type { TransferApi, XferOp, XferReq } from '../api.ts';
import type { TransferInternals } from '../internals.ts';
import type { DescList } from '../lists.ts';
import type { Range } from '../ranges.ts';
import { Flights, type TransferRoute, type StrictCall } from './flights.ts';
import { Registrations } from './registrations.ts';

/** A peer as one agent has loaded it. */
export interface Peer {
  /** The agent that gave out the metadata. */
  readonly target: number | undefined;
  /** The last round of its registrations that the metadata has. */
  readonly round: number;
}

type CallOf<Op extends keyof TransferApi> = StrictCall & { args: Parameters<TransferApi[Op]> };

/** Stands for an agent in another process, of which nothing is known. No handle is 0. */
const ELSEWHERE = 0;

const targetOf = (agent: number, peer: Peer | undefined): number =>
  peer ? (peer.target ?? ELSEWHERE) : agent;

export class StrictChecks {
  readonly #flights = new Flights();
  readonly #agents = new Map<number, Registrations>();
  readonly #requests = new Map<number, TransferRoute & { readonly peer: Peer | undefined }>();
  /** What the agents that have been destroyed left behind. */
  readonly #leftBehind: Objection[] = [];
  #hasFailed = false;

  agentCreated(call: StrictCall, agent: number): void {
    this.#agents.set(agent, new Registrations(call.nameOf(agent, 'agent')));
  }

  agentDestroyed({ internals, args: [agent] }: CallOf<'destroyAgent'>): void {
    this.#leftBehind.push(...this.#agents.get(agent)!.judge(internals, !this.#hasFailed));
    this.#agents.delete(agent);
  }

  review(internals: TransferInternals): Objection[] {
    const live = [...this.#agents.values()].flatMap((it) => it.judge(internals, !this.#hasFailed));
    return [...this.#leftBehind.splice(0), ...live];
  }

  registered(call: CallOf<'registerMem'>, list: DescList): void {
    this.#agents.get(call.args[0])!.add(list.ranges(), call.evidence('registered'));
  }

  deregistering(call: CallOf<'deregisterMem'>, descs: readonly Range[], isRefused: boolean): void {
    this.#agents.get(call.args[0])!.removing(descs, call.evidence('failed'), isRefused);
  }

  deregistered(call: CallOf<'deregisterMem'>, list: DescList): Objection | undefined {
    const [agent] = call.args;
    const registrations = this.#agents.get(agent)!;
    registrations.remove(list.ranges());
    return this.#flights.deregistered(call, agent, list, (remote) => registrations.hasAll(remote));
  }

  published(agent: number): number {
    return this.#agents.get(agent)!.published();
  }

  invalidated(call: CallOf<'invalidateRemoteMD'>, peer: Peer | undefined): Objection | undefined {
    return this.#flights.invalidated(call, call.args[0], peer?.target);
  }

  /** A call has failed. If it was to reach `target`, that agent may be lost. */
  failed(agent?: number, target?: number): void {
    this.#hasFailed = true;
    if (agent !== undefined) this.#flights.doubt(agent, target);
  }

  /** A request that could not be made still shows what its memory was registered for. */
  notCreated(agent: number, local: DescList, remote: DescList, peer: Peer | undefined): void {
    this.#note({ agent, target: targetOf(agent, peer), local, remote }, 'named');
    this.failed();
  }

  /** An absent link is to the agent itself. */
  created(
    agent: number,
    req: number,
    op: XferOp,
    { local, remote, link: peer }: { local: DescList; remote: DescList; link: Peer | undefined },
  ): void {
    const route = {
      agent,
      target: targetOf(agent, peer),
      local,
      remote,
      writes: op === 'write',
      peer,
      elsewhere: peer?.target === undefined ? peer : undefined,
    };
    this.#requests.set(req, route);
    this.#note(route, 'named');
  }

  checkPost(call: CallOf<'postXferReq'>): Objection | undefined {
    return this.#flights.checkRepost(call, call.args[1]);
  }

  posted(call: CallOf<'postXferReq'>, isDone: boolean): Objection | undefined {
    const [, req] = call.args;
    const route = this.#requests.get(req)!;
    this.#note(route, 'posted');
    if (isDone) this.#note(route, 'served');
    const overlap = this.#flights.posted(call, req, route, isDone);
    const known = this.#agents.get(route.target);
    if (!known || known.hasAll(route.remote, route.peer?.round)) return overlap;
    const handle = call.nameOf(req, 'req');
    const message =
      `${handle} ${route.writes ? 'writes' : 'reads'} memory that ` +
      `${call.nameOf(route.target, 'agent')} has deregistered since it gave out its metadata`;
    return { kind: 'stale-metadata', message, handle };
  }

  ended(call: StrictCall, req: XferReq, isDone: boolean): Objection | undefined {
    const route = this.#requests.get(req)!;
    if (isDone) this.#note(route, 'served');
    else this.failed(route.agent, route.target);
    return this.#flights.ended(call, req, isDone);
  }

  released(handle: number): void {
    this.#requests.delete(handle);
    this.#flights.released(handle);
  }

  #note(
    { agent, target, local, remote }: Omit<TransferRoute, 'writes'>,
    what: 'named' | 'posted' | 'served',
  ): void {
    this.#agents.get(agent)?.[what](local.bytes);
    this.#agents.get(target)?.[what](remote.bytes);
  }
}
