/**
 * What must be left alone while a transfer is in flight: its bytes, their registration and its
 * peer's metadata. To the host a transfer is in flight until a status shows its end, however early
 * the bytes land, so these checks find the same on both sides and in every order of landings.
 */
import type { CallContext, Evidence, Objection } from '../../../backend.ts';
import type { TransferControls, XferReq } from '../api.ts';
import type { TransferInternals } from '../internals.ts';
import type { DescList } from '../lists.ts';

export type StrictCall = Omit<
  CallContext<unknown[], TransferControls, unknown, TransferInternals>,
  'args' | 'state'
>;

/** What a request moves, and between whom. */
export interface TransferRoute {
  readonly agent: number;
  readonly target: number;
  readonly local: DescList;
  readonly remote: DescList;
  readonly writes: boolean;
  /** The peer, if it is in another process, where the addresses of `remote` are other memory. */
  readonly elsewhere?: object | undefined;
}

/** The source or the destination of a transfer. */
interface TransferEnd {
  readonly list: DescList;
  readonly elsewhere: object | undefined;
}

interface Flight {
  readonly req: XferReq;
  readonly name: string;
  readonly route: TransferRoute;
  readonly posted: Evidence;
  readonly read: TransferEnd;
  readonly written: TransferEnd;
  /** Of both of its agents, at the post. */
  readonly deaths: number;
  /** Of its source at the post. It is absent if transfers too may change its bytes. */
  digest: string | undefined;
  released: boolean;
  /** Since the post, its owner has had an error that can mean that the peer is lost. */
  peerInDoubt: boolean;
}

function endsOf({ local, remote, writes, elsewhere }: TransferRoute): [TransferEnd, TransferEnd] {
  const [near, far] = [
    { list: local, elsewhere: undefined },
    { list: remote, elsewhere },
  ];
  return writes ? [near, far] : [far, near];
}

const countShared = (a: TransferEnd, b: TransferEnd): number =>
  a.elsewhere === b.elsewhere ? a.list.bytes.countShared(b.list.bytes) : 0;
const digestOf = ({ internals }: StrictCall, end: TransferEnd): string | undefined =>
  end.elsewhere ? undefined : internals.digest(end.list);
const deathsOn = ({ internals }: StrictCall, { agent, target }: TransferRoute): number =>
  internals.deathsOf(agent) + internals.deathsOf(target);

function objection(kind: string, message: string, { name, posted }: Flight): Objection {
  return { kind, message, handle: name, evidence: [posted], forward: true };
}

function stateOf({ name, released }: Flight): string {
  return `${name}${released ? ', which had been released,' : ''} was in flight`;
}

export class Flights {
  readonly #flights = new Map<number, Flight>();

  checkRepost(call: StrictCall, req: number): Objection | undefined {
    const flight = this.#flights.get(req);
    if (flight === undefined || !this.#isFlying(call, flight)) return undefined;
    const message = `${flight.name} was posted again before its status showed that it had ended`;
    return objection('overlapping-transfers', message, flight);
  }

  posted(
    call: StrictCall,
    req: XferReq,
    route: TransferRoute,
    isDone: boolean,
  ): Objection | undefined {
    this.#flights.delete(req);
    const name = call.nameOf(req, 'req');
    const [read, written] = endsOf(route);
    let found: Objection | undefined;
    for (const other of this.#flights.values()) {
      const clashes = [
        ['writes', 'writes', countShared(written, other.written)],
        ['writes', 'reads', countShared(written, other.read)],
        ['reads', 'writes', countShared(read, other.written)],
      ] as const;
      const clash = clashes.find(([, , bytes]) => bytes > 0);
      if (clash === undefined || !this.#isFlying(call, other)) continue;
      other.digest = undefined;
      const message =
        `${name} was posted while ${stateOf(other)}. It ${clash[0]} ${clash[2]} of the bytes ` +
        `that ${other.name} ${clash[1]}, and NIXL does not order transfers`;
      found ??= { ...objection('overlapping-transfers', message, other), handle: name };
    }
    if (isDone) return found;
    const isPlainCopy =
      written.list.bytes.size === route.local.size && countShared(read, written) === 0;
    this.#flights.set(req, {
      req,
      name,
      route,
      posted: { ...call.evidence('posted'), note: name },
      read,
      written,
      deaths: deathsOn(call, route),
      digest: isPlainCopy && !found ? digestOf(call, read) : undefined,
      released: false,
      peerInDoubt: false,
    });
    return found;
  }

  /** After a transfer that nobody disturbed, both ends hold what the source held at the post. */
  ended(call: StrictCall, req: number, isDone: boolean): Objection | undefined {
    const flight = this.#flights.get(req);
    this.#flights.delete(req);
    if (!isDone || flight?.digest === undefined || !this.#isFlying(call, flight)) return undefined;
    const differs = (end: TransferEnd): boolean =>
      (digestOf(call, end) ?? flight.digest) !== flight.digest;
    const { read, written, name } = flight;
    const end = differs(read) ? 'source' : differs(written) && 'destination';
    if (!end) return undefined;
    const message = `the ${end} of ${name} was written to between its post and the status that showed its end`;
    return objection('modified-in-flight', message, flight);
  }

  /** No status will show its end, so from here on it counts for as long as it really flies. */
  released(req: number): void {
    const flight = this.#flights.get(req);
    if (flight) flight.released = true;
  }

  doubt(agent: number, target: number | undefined): void {
    for (const flight of this.#between(agent, target)) flight.peerInDoubt = true;
  }

  invalidated(call: StrictCall, agent: number, target: number | undefined): Objection | undefined {
    const flight = this.#between(agent, target).find(
      (it) => !it.peerInDoubt && !it.released && this.#isFlying(call, it),
    );
    if (flight === undefined) return undefined;
    const message =
      `the metadata of ${call.nameOf(target, 'agent')} was invalidated while ${stateOf(flight)}. ` +
      'Its status becomes an error, while its bytes may still arrive';
    return objection('invalidated-in-flight', message, flight);
  }

  /** `isRegistered` says what is left. The agent's own requests are refused, strict or not. */
  deregistered(
    call: StrictCall,
    agent: number,
    descs: DescList,
    isRegistered: (remote: DescList) => boolean,
  ): Objection | undefined {
    const gone = descs.bytes;
    for (const flight of this.#flights.values()) {
      const { target, remote, writes } = flight.route;
      if (target !== agent || gone.countShared(remote.bytes) === 0) continue;
      if (isRegistered(remote) || !this.#isFlying(call, flight)) continue;
      const message =
        `${call.nameOf(agent, 'agent')} deregistered memory that a peer ` +
        `${writes ? 'writes' : 'reads'}, while ${stateOf(flight)}`;
      return objection('deregistered-in-flight', message, flight);
    }
    return undefined;
  }

  #between(agent: number, target: number | undefined): Flight[] {
    return [...this.#flights.values()].filter(
      ({ route }) => route.agent === agent && route.target === target,
    );
  }

  /** A death ends a transfer, and a host can learn of one without asking NIXL. */
  #isFlying(call: StrictCall, { req, route, deaths, released }: Flight): boolean {
    const isFlying =
      deaths === deathsOn(call, route) && (!released || call.controls.inFlight().includes(req));
    if (!isFlying) this.#flights.delete(req);
    return isFlying;
  }
}
