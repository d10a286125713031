/** The process that has the code under test, as the server sees it. Only one of the two runs at a time. */
import type { Site } from '../../support/call-site.ts';
import { type Reply, type ClientRequest, siteOf } from './messages.ts';
import { Values } from './values.ts';
import type { Frames } from './wire.ts';

export class RemoteClient {
  /** The rig that is being served, which a hook of the client's belongs to. */
  active: { readonly id: number; readonly values: Values };
  /** The last request. None of the client's own code has run since. */
  latest: ClientRequest | undefined;
  readonly #wire: Frames;
  readonly #sites = new Map<number, Site | undefined>();

  constructor(wire: Frames) {
    this.#wire = wire;
    this.active = { id: 0, values: this.newValues() };
  }

  newValues(): Values {
    return new Values(this.#wire);
  }

  receive(): ClientRequest {
    const request = this.#wire.read() as ClientRequest;
    for (const [number, frames] of request['sites'] ?? []) this.#sites.set(number, siteOf(frames));
    return (this.latest = request);
  }

  siteOf({ site }: ClientRequest): Site | undefined {
    return site === undefined ? undefined : this.#sites.get(site);
  }

  send(reply: Reply): void {
    this.#wire.write(reply);
  }

  /** Calls a service of the client's and waits. It returns its result, or throws its error. */
  ask(name: string, ...args: unknown[]): unknown {
    return this.askFor(this.active, name, ...args);
  }

  askFor({ id, values }: RemoteClient['active'], name: string, ...args: unknown[]): unknown {
    this.send({ ask: { name, rig: id, args: values.encode(args) } });
    const answer = this.#wire.read() as ClientRequest;
    if (answer['error']) throw values.decodeError(answer['error']);
    return values.decode(answer['value']);
  }
}
