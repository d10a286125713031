/**
 * What counts as misuse of NIXL beyond what the ledger sees. The rules follow the calls and their
 * results alone, so they are the same on both sides.
 */
import { isUint8Array } from 'node:util/types';
import type { Objection } from '../../backend.ts';
import type { XferIndices } from './api.ts';
import { PACKED_REGISTRATION_LIMIT } from './arguments.ts';
import type { DescList, PreparedList } from './lists.ts';
import { LostMemory } from './lost-memory.ts';
import { RangeIndex, keyOf, type Range } from './ranges.ts';
import { StrictChecks } from './strict/checks.ts';

/** One load of a peer's metadata, until it is invalidated. */
interface PeerFacts {
  readonly peer: string;
  /** The agent that gave out the metadata. */
  readonly target: number | undefined;
  /** For `strict`: how recent the latest load was. */
  round: number;
}

interface AgentFacts {
  readonly links: Map<string, PeerFacts>;
  readonly hasTelemetry: boolean;
  /** How many times each range is registered, by its key. */
  readonly registered: Map<string, number>;
  /** Its live requests and lists. */
  readonly children: Map<number, ChildFacts>;
}

interface ChildFacts {
  readonly kind: 'req' | 'dlist';
  /** Absent when the other side is the agent itself. */
  readonly link: PeerFacts | undefined;
  /** A list's one side, or a request's local side and then its remote one. */
  readonly sides: readonly PreparedList[];
  notifies: boolean;
  /** A request that was posted, and whose end its owner has not seen. */
  active: boolean;
  /** A list whose memory is no longer registered. */
  deregistered: boolean;
}

/** The part of a call's context that the rules need. */
interface Namer {
  nameOf(handle: unknown, kind?: string): string;
}

/** What a request moves, and with whom. An absent link is to the agent itself. */
export interface RequestSides {
  readonly local: DescList;
  readonly remote: DescList;
  readonly link: PeerFacts | undefined;
}

/** One of those registrations of its agent's that the child refers to. */
function usedAmong(
  registrations: RangeIndex,
  { kind, link, sides }: ChildFacts,
): Range | undefined {
  const own = link ? sides.slice(0, kind === 'req' ? 1 : 0) : sides;
  return own.map((it) => registrations.holderOfAny(it.spans())).find(Boolean);
}

/** It copies, since asking a short array for its `buffer` moves it out of V8's heap, which is slow. */
const textOf = (metadata: Uint8Array): string => Buffer.from(metadata).toString('latin1');

function isTextOf(metadata: Uint8Array, text: string): boolean {
  if (text.length !== metadata.length) return false;
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) !== metadata[at]) return false;
  return true;
}

export class MisuseTracker {
  /** Only a strict rig has them. */
  readonly strict: StrictChecks | undefined;
  readonly lost: LostMemory = new LostMemory();
  readonly #agents = new Map<number, AgentFacts>();
  /** By the metadata that each gave out, since names need not be unique. */
  readonly #authors = new Map<string, { readonly agent: number; readonly round: number }>();
  /** An agent often gives the same metadata to one peer after another. */
  #lastPublished = '';

  constructor(strict: boolean) {
    this.strict = strict ? new StrictChecks() : undefined;
  }

  agentCreated(agent: number, hasTelemetry: boolean): void {
    const facts = { links: new Map(), hasTelemetry, registered: new Map(), children: new Map() };
    this.#agents.set(agent, facts);
  }

  agentDestroyed(agent: number): void {
    this.#agents.delete(agent);
    this.lost.agentDestroyed(agent);
  }

  registered(agent: number, list: DescList): void {
    for (const range of list.ranges()) this.#count(agent, range, 1);
  }

  /** A list that fails has still removed its known ranges from the agent's view of itself. */
  deregistered(agent: number, list: DescList, succeeded: boolean): void {
    const known = this.known(agent, list);
    const coverage = new RangeIndex(known);
    for (const child of this.#of(agent).children.values()) {
      if (child.kind === 'dlist') child.deregistered ||= usedAmong(coverage, child) !== undefined;
    }
    if (succeeded) for (const range of known) this.#count(agent, range, -1);
  }

  published(agent: number, metadata: Uint8Array): void {
    if (!isTextOf(metadata, this.#lastPublished)) this.#lastPublished = textOf(metadata);
    this.#authors.set(this.#lastPublished, { agent, round: this.strict?.published(agent) ?? 0 });
  }

  loaded(agent: number, peer: string, metadata: Uint8Array): void {
    const { links } = this.#of(agent);
    const { agent: target, round = 0 } = this.#authors.get(textOf(metadata)) ?? {};
    const link = links.get(peer);
    if (link) link.round = Math.max(link.round, round);
    else links.set(peer, { peer, target, round });
  }

  linkTo(agent: number, peer: string): PeerFacts | undefined {
    return this.#of(agent).links.get(peer);
  }

  /** The agent that gave out the metadata. The argument may be malformed. */
  authorOf(metadata: unknown): number | undefined {
    return isUint8Array(metadata) ? this.#authors.get(textOf(metadata))?.agent : undefined;
  }

  invalidated(agent: number, peer: string): void {
    this.#of(agent).links.delete(peer);
  }

  prepared(agent: number, dlist: number, peer: string, list: PreparedList): void {
    this.#add(agent, dlist, 'dlist', this.linkTo(agent, peer), [list], false);
  }

  /** What `makeXferReq` takes from two prepared lists. */
  picked(
    agent: number,
    local: number,
    localIndices: XferIndices,
    remote: number,
    remoteIndices: XferIndices,
  ): RequestSides {
    const [near, far] = [this.#child(agent, local)!, this.#child(agent, remote)!];
    return {
      local: near.sides[0]!.pick(localIndices),
      remote: far.sides[0]!.pick(remoteIndices),
      link: far.link,
    };
  }

  created(agent: number, req: number, sides: RequestSides, notifies: boolean): void {
    this.#add(agent, req, 'req', sides.link, [sides.local, sides.remote], notifies);
  }

  /** A request's local list, and then its remote one. Nothing reaches a destroyed peer's memory. */
  listsOf(agent: number, req: number): readonly DescList[] {
    const child = this.#child(agent, req);
    const lists = (child?.sides ?? []) as readonly DescList[];
    return child?.link && this.targetOf(agent, req) === undefined ? lists.slice(0, 1) : lists;
  }

  /** Those of every live request. */
  *allLists(): Generator<DescList> {
    for (const { children } of this.#agents.values()) {
      for (const { kind, sides } of children.values()) {
        if (kind === 'req') yield* sides as readonly DescList[];
      }
    }
  }

  posted(agent: number, req: number, active: boolean, notifies: boolean): void {
    this.setActive(agent, req, active);
    this.#child(agent, req)!.notifies ||= notifies;
  }

  setActive(agent: number, req: number, active: boolean): void {
    this.#child(agent, req)!.active = active;
  }

  /** A release in flight goes through, as it does in NIXL, and is then objected to. */
  released(names: Namer, agent: number, handle: number): Objection | undefined {
    const { active } = this.#child(agent, handle)!;
    this.#of(agent).children.delete(handle);
    this.strict?.released(handle);
    if (!active) return undefined;
    const message =
      `${names.nameOf(handle, 'req')} was released before its status showed that it had ended. ` +
      'That cancels nothing, and nothing can tell any more when its memory is safe to reuse';
    return { kind: 'release-in-flight', message };
  }

  /** The other agent in the request's transfers, if there is one and it still exists. */
  targetOf(agent: number, req: number): number | undefined {
    const target = this.#child(agent, req)?.link?.target;
    return target !== undefined && this.#agents.has(target) ? target : undefined;
  }

  isActive(agent: number, req: number): boolean {
    return this.#child(agent, req)?.active ?? false;
  }

  notifies(agent: number, req: number): boolean {
    return this.#child(agent, req)?.notifies ?? false;
  }

  checkOwner(names: Namer, agent: number, handle: number, kind: string): Objection | undefined {
    if (this.#child(agent, handle) !== undefined) return undefined;
    const [child, other] = [names.nameOf(handle, kind), names.nameOf(agent, 'agent')];
    return {
      kind: 'foreign-handle',
      message: `${child} was used with ${other}, which did not make it`,
    };
  }

  /** As `checkOwner`, for a call that follows the handle's pointers into metadata and memory. */
  checkFresh(names: Namer, agent: number, handle: number, kind: string): Objection | undefined {
    const child = this.#child(agent, handle);
    if (child === undefined) return this.checkOwner(names, agent, handle, kind);
    let change: string | undefined;
    if (child.kind === 'dlist' && child.deregistered) change = 'its memory was deregistered';
    if (child.link && (this.#of(agent).links.get(child.link.peer) ?? child.link) !== child.link) {
      change = `the metadata of ${JSON.stringify(child.link.peer)} was invalidated and loaded again`;
    }
    if (change === undefined) return undefined;
    return {
      kind: 'stale-handle',
      message: `${names.nameOf(handle, kind)} was used after ${change}`,
    };
  }

  /** NIXL then gives no error, and leaves the numbers as it found them in memory. */
  checkTelemetry(names: Namer, agent: number, req: number): Objection | undefined {
    if (!this.#of(agent).hasTelemetry || !this.isActive(agent, req)) return undefined;
    const message = `the telemetry of ${names.nameOf(req, 'req')} was read before its status showed that it had ended`;
    return { kind: 'telemetry-in-flight', message };
  }

  /** Another process's addresses differ between runs, so only the kit's own are worth showing. */
  checkDeregister(
    names: Namer,
    agent: number,
    known: readonly Range[],
    showsAddress: boolean,
  ): Objection | undefined {
    const describe = ({ addr, len, memType }: Range): string =>
      showsAddress && memType !== 'FILE'
        ? `the ${len} bytes at 0x${addr.toString(16)}`
        : `${len} bytes of ${memType}`;
    const seen = new Set<string>();
    const twice = known.find((range) => seen.size === seen.add(keyOf(range)).size);
    if (twice) {
      return {
        kind: 'double-release',
        message: `one deregisterMem lists ${describe(twice)} twice`,
      };
    }
    const coverage = new RangeIndex(known);
    for (const [handle, child] of this.#of(agent).children) {
      const range = child.kind === 'req' && usedAmong(coverage, child);
      if (!range) continue;
      const message = `${describe(range)} were deregistered while ${names.nameOf(handle, 'req')} refers to them`;
      return { kind: 'release-in-use', message };
    }
    return undefined;
  }

  /** Those that are registered. A guard runs before the side has checked the list's length. */
  known(agent: number, list: DescList): Range[] {
    if (list.count > PACKED_REGISTRATION_LIMIT) return [];
    const { registered } = this.#of(agent);
    return list.ranges().filter((range) => registered.has(keyOf(range)));
  }

  #count(agent: number, range: Range, change: number): void {
    const { registered } = this.#of(agent);
    const count = (registered.get(keyOf(range)) ?? 0) + change;
    if (count > 0) registered.set(keyOf(range), count);
    else registered.delete(keyOf(range));
  }

  #add(
    agent: number,
    handle: number,
    kind: ChildFacts['kind'],
    link: PeerFacts | undefined,
    sides: readonly PreparedList[],
    notifies: boolean,
  ): void {
    const child = { kind, link, sides, notifies, active: false, deregistered: false };
    this.#of(agent).children.set(handle, child);
  }

  /** The seam has checked that the agent is live. */
  #of(agent: number): AgentFacts {
    return this.#agents.get(agent)!;
  }

  #child(agent: number, handle: number): ChildFacts | undefined {
    return this.#agents.get(agent)?.children.get(handle);
  }
}
