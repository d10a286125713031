/**
 * What counts as misuse of NIXL beyond what the ledger sees. The rules follow the calls and their
 * results alone, so they are the same on both sides.
 */
import type { Objection } from '../../core/declaration.ts';
import type { XferDesc } from './api.ts';
import { isDesc, REGISTRATION_LIST_LIMIT } from './arguments.ts';

/** One load of a peer's metadata, until it is invalidated. */
interface Link {
  readonly peer: string;
  /** The agent that gave out the metadata. */
  readonly target: number | undefined;
}

interface AgentFacts {
  readonly links: Map<string, Link>;
  readonly registered: XferDesc[];
  /** Its live requests and lists. */
  readonly children: Map<number, Child>;
}

interface Child {
  readonly kind: 'req' | 'dlist';
  /** Absent when the other side is the agent itself. */
  readonly link: Link | undefined;
  /** The ranges that lie in the agent's own registrations. */
  readonly own: readonly XferDesc[];
  readonly notifies: boolean;
  /** A request that was posted, and whose end its owner has not seen. */
  active: boolean;
  /** A list whose memory is no longer registered. */
  deregistered: boolean;
}

/** The part of a call's context that the rules need. */
interface Namer {
  nameOf(handle: unknown, kind?: string): string;
}

const same = (a: XferDesc, b: XferDesc): boolean => a.addr === b.addr && a.len === b.len;
const copyOf = ({ addr, len }: XferDesc): XferDesc => ({ addr, len });
const uses = (child: Child, { addr, len }: XferDesc): boolean =>
  child.own.some((it) => addr <= it.addr && it.addr + it.len <= addr + len);
const keyOf = (metadata: Uint8Array): string =>
  Buffer.from(metadata.buffer, metadata.byteOffset, metadata.length).toString('latin1');

export class Rules {
  readonly #agents = new Map<number, AgentFacts>();
  /** By the metadata that each gave out, since names need not be unique. */
  readonly #authors = new Map<string, number>();

  agentCreated(agent: number): void {
    this.#agents.set(agent, { links: new Map(), registered: [], children: new Map() });
  }

  agentDestroyed(agent: number): void {
    this.#agents.delete(agent);
  }

  registered(agent: number, descs: readonly XferDesc[]): void {
    for (const desc of descs) this.#of(agent).registered.push(copyOf(desc));
  }

  /** A list that fails has still removed its known ranges from the agent's view of itself. */
  deregistered(agent: number, descs: readonly XferDesc[], succeeded: boolean): void {
    const { registered, children } = this.#of(agent);
    for (const desc of this.#known(agent, descs)) {
      for (const child of children.values()) child.deregistered ||= uses(child, desc);
      const at = registered.findIndex((it) => same(it, desc));
      if (succeeded) registered.splice(at, 1);
    }
  }

  published(agent: number, metadata: Uint8Array): void {
    this.#authors.set(keyOf(metadata), agent);
  }

  loaded(agent: number, peer: string, metadata: Uint8Array): void {
    const { links } = this.#of(agent);
    if (!links.has(peer)) links.set(peer, { peer, target: this.#authors.get(keyOf(metadata)) });
  }

  invalidated(agent: number, peer: string): void {
    this.#of(agent).links.delete(peer);
  }

  prepared(agent: number, dlist: number, peer: string, descs: readonly XferDesc[]): void {
    const link = this.#of(agent).links.get(peer);
    this.#add(agent, dlist, 'dlist', link, link ? [] : descs, false);
  }

  created(
    agent: number,
    req: number,
    sides: { local: readonly XferDesc[]; remote: readonly XferDesc[]; peer: string },
    notifies: boolean,
  ): void {
    const link = this.#of(agent).links.get(sides.peer);
    const own = link ? sides.local : [...sides.local, ...sides.remote];
    this.#add(agent, req, 'req', link, own, notifies);
  }

  /** Each side is a list and the indices that were taken from it. */
  made(
    agent: number,
    req: number,
    sides: readonly (readonly [dlist: number, indices: readonly number[]])[],
    notifies: boolean,
  ): void {
    let link: Link | undefined;
    const own = sides.flatMap(([handle, indices]) => {
      const dlist = this.#child(agent, handle)!;
      link ??= dlist.link;
      return dlist.link ? [] : indices.map((index) => dlist.own[index]!);
    });
    this.#add(agent, req, 'req', link, own, notifies);
  }

  setActive(agent: number, req: number, active: boolean): void {
    this.#child(agent, req)!.active = active;
  }

  /** A release in flight goes through, as it does in NIXL, and is then objected to. */
  released(names: Namer, agent: number, handle: number): Objection | undefined {
    const { active } = this.#child(agent, handle)!;
    this.#of(agent).children.delete(handle);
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

  checkDeregister(names: Namer, agent: number, descs: readonly XferDesc[]): Objection | undefined {
    const known = this.#known(agent, descs);
    for (const [index, desc] of known.entries()) {
      const range = `the ${desc.len} bytes at 0x${desc.addr.toString(16)}`;
      if (known.findIndex((it) => same(it, desc)) < index) {
        return { kind: 'double-release', message: `one deregisterMem lists ${range} twice` };
      }
      for (const [handle, child] of this.#of(agent).children) {
        if (child.kind !== 'req' || !uses(child, desc)) continue;
        const message = `${range} were deregistered while ${names.nameOf(handle, 'req')} refers to them`;
        return { kind: 'release-in-use', message };
      }
    }
    return undefined;
  }

  /** Those that are registered. A guard runs before the arguments are checked, so this is wary. */
  #known(agent: number, descs: readonly XferDesc[]): XferDesc[] {
    const list: readonly unknown[] = Array.isArray(descs) ? descs : [];
    if (list.length > REGISTRATION_LIST_LIMIT || !list.every(isDesc)) return [];
    const { registered } = this.#of(agent);
    return list.filter((desc) => registered.some((it) => same(it, desc)));
  }

  #add(
    agent: number,
    handle: number,
    kind: Child['kind'],
    link: Link | undefined,
    own: readonly XferDesc[],
    notifies: boolean,
  ): void {
    const child = {
      kind,
      link,
      own: own.map(copyOf),
      notifies,
      active: false,
      deregistered: false,
    };
    this.#of(agent).children.set(handle, child);
  }

  /** The seam has checked that the agent is live. */
  #of(agent: number): AgentFacts {
    return this.#agents.get(agent)!;
  }

  #child(agent: number, handle: number): Child | undefined {
    return this.#agents.get(agent)?.children.get(handle);
  }
}
