/** One rig's channels: making them, and cloning what is posted on them with its transfer list. */
import type { Endpoint, Isolate, IsolateTable, SideContext } from '../../../backend.ts';
import type { ThreadsApi, Transfer } from '../api.ts';
import { cloneError, nodeError, unlistedPort, wrongType } from './errors.ts';
import { isolates } from './kit.ts';
import { cloning, connect, makePort, type Parcel, type PortHost, portStates } from './port.ts';

export class Channels implements PortHost {
  readonly #table: IsolateTable;
  readonly #context: SideContext;
  #ports = 0;

  constructor(table: IsolateTable, context: SideContext) {
    this.#table = table;
    this.#context = context;
  }

  /** What `new MessageChannel()` holds. */
  open(): { port1: object; port2: object } {
    const [first, second] = [this.#newEndpoint(), this.#newEndpoint()];
    first.entangle(second);
    return { port1: makePort(this, first), port2: makePort(this, second) };
  }

  post(port: object, args: [unknown, Transfer?]): void {
    if (!this.#table.isOpen || isolates.currentIsolate()?.hasStopped) return;
    this.#context.standIn<ThreadsApi>().api.postMessage(port as never, ...args);
    // A fault has ended the sender.
    const sender = isolates.currentIsolate();
    if (sender?.hasStopped) sender.unwind();
  }

  send(from: Endpoint<Parcel>, args: [unknown?, Transfer?]): void {
    if (args.length === 0) {
      const message = 'Not enough arguments to MessagePort.postMessage';
      throw nodeError(TypeError, 'ERR_MISSING_ARGS', message);
    }
    from.post(this.pack(from, args[0], args[1]));
  }

  /** Clones the value, and takes what the list names from its owner. */
  pack(from: Endpoint<Parcel>, value: unknown, transfer: unknown): Parcel {
    const list = listOf(transfer);
    const ports = list.filter((it) => portStates.has(it));
    for (const [index, port] of ports.entries()) {
      const { endpoint, isClosed } = portStates.get(port)!;
      if (endpoint === from) throw cloneError('Transfer list contains source port');
      if (isClosed) throw cloneError('MessagePort in transfer list is already detached');
      if (ports.indexOf(port) < index)
        throw cloneError('Transfer list contains duplicate MessagePort');
    }
    const others = list.filter((it) => !portStates.has(it));
    const outer = cloning.visit;
    cloning.visit = (port) => {
      if (!ports.includes(port)) throw unlistedPort();
    };
    try {
      // One clone of both, so that each port's copy is known wherever the value holds it.
      const [copy, shells] = structuredClone([value, ports] as const, { transfer: others as [] });
      const moved = ports.map((port, index) => ({
        shell: shells[index]!,
        endpoint: this.#detach(port, from),
      }));
      return { value: copy, ports: moved };
    } finally {
      cloning.visit = outer;
    }
  }

  unpack(
    { value, ports }: Parcel,
    owner: Isolate | undefined = isolates.currentIsolate(),
  ): unknown {
    for (const { shell, endpoint } of ports) {
      endpoint.adopt(owner);
      makePort(this, endpoint, shell);
    }
    return value;
  }

  /** The object that stays behind is a closed port, and says so if anybody listens. */
  #detach(port: object, from: Endpoint<Parcel>): Endpoint<Parcel> {
    const state = portStates.get(port)!;
    const { endpoint } = state;
    const husk = new isolates.Endpoint<Parcel>(this.#table, `${endpoint.name}, left behind`);
    state.isClosed = true;
    connect(port, husk);
    if (state.listeners.count('close') > 0) husk.close();
    else husk.discard();
    endpoint.travelFrom(from);
    return endpoint;
  }

  #newEndpoint(): Endpoint<Parcel> {
    return new isolates.Endpoint(this.#table, `port#${++this.#ports}`);
  }
}

function listOf(transfer: unknown): object[] {
  if (transfer === undefined || transfer === null) return [];
  const isOptions = typeof transfer === 'object' && !(Symbol.iterator in transfer);
  const list: unknown = isOptions ? (Reflect.get(transfer, 'transfer') ?? []) : transfer;
  if (typeof list !== 'object' || !(Symbol.iterator in list!))
    throw wrongType('Optional transferList argument must be an iterable');
  return [...(list as Iterable<object>)];
}
