/**
 * `MessagePort` on the fake. A port keeps its state in a table and not in private fields, since one
 * that arrives in a message is a plain object that `structuredClone` has made.
 */
import type { Endpoint } from '../../../backend.ts';
import type { Transfer } from '../api.ts';
import { NODE_THREADS } from '../originals.ts';
import { Listeners } from './listeners.ts';

/** A cloned message, and the ports in it. */
export interface Parcel {
  readonly value: unknown;
  readonly ports: readonly { readonly shell: object; readonly endpoint: Endpoint<Parcel> }[];
}

export interface PortHost {
  /** Goes through the seam. */
  post(port: object, args: [unknown, Transfer?]): void;
  /** Makes the parcel's ports usable, as those of the isolate that is running. */
  unpack(parcel: Parcel): unknown;
}

export interface PortState {
  readonly host: PortHost;
  readonly listeners: Listeners;
  readonly handlers: Record<string, unknown>;
  endpoint: Endpoint<Parcel>;
  isClosed: boolean;
}

type ListenerOptions = { readonly once?: boolean; readonly signal?: AbortSignal } | undefined;

export const portStates: WeakMap<object, PortState> = new WeakMap();
/** While a message is being cloned, this is told of each port in it. */
export const cloning: { visit: ((port: object) => void) | undefined } = { visit: undefined };
const MARK = 'isStuntrigPort';

const stateOf = (port: object): PortState => portStates.get(port)!;

function eventOf(port: object, type: string, members: object): object {
  const all = { target: port, currentTarget: port, ...members };
  return Object.defineProperties(new Event(type), Object.getOwnPropertyDescriptors(all));
}

function listen<T extends object>(port: T, type: string, listener: unknown, once: boolean): T {
  stateOf(port).listeners.add({ type, listener, once, getsEvent: false });
  return port;
}

/** It is never constructed: `makePort` gives an object its prototype. */
class MessagePort {
  postMessage(...args: [unknown, Transfer?]): void {
    stateOf(this).host.post(this, args);
  }

  start(): void {
    stateOf(this).endpoint.receives = true;
  }

  close(callback?: unknown): void {
    if (typeof callback === 'function') this.once('close', callback);
    stateOf(this).isClosed = true;
    stateOf(this).endpoint.close();
  }

  ref(): void {
    stateOf(this).endpoint.isReferenced = true;
  }

  unref(): void {
    stateOf(this).endpoint.isReferenced = false;
  }

  hasRef(): boolean {
    return stateOf(this).endpoint.isReferenced;
  }

  on(type: string, listener: unknown): this {
    return listen(this, type, listener, false);
  }

  addListener(type: string, listener: unknown): this {
    return listen(this, type, listener, false);
  }

  once(type: string, listener: unknown): this {
    return listen(this, type, listener, true);
  }

  addEventListener(type: string, listener: unknown, options?: ListenerOptions): void {
    if (!listener || options?.signal?.aborted) return;
    stateOf(this).listeners.add({ type, listener, once: options?.once === true, getsEvent: true });
    options?.signal?.addEventListener('abort', () => this.off(type, listener));
  }

  off(type: string, listener: unknown): this {
    if (listener) stateOf(this).listeners.remove(type, listener);
    return this;
  }

  removeListener(type: string, listener: unknown): this {
    return this.off(type, listener);
  }

  removeEventListener(type: string, listener: unknown): void {
    this.off(type, listener);
  }

  removeAllListeners(type?: string): this {
    stateOf(this).listeners.remove(type);
    return this;
  }

  listenerCount(type: string): number {
    return stateOf(this).listeners.count(type);
  }

  eventNames(): string[] {
    return stateOf(this).listeners.types;
  }

  emit(type: string, data?: unknown): boolean {
    return stateOf(this).listeners.dispatch(this, type, data, () => eventOf(this, type, { data }));
  }

  dispatchEvent(event: Event): boolean {
    stateOf(this).listeners.dispatch(this, event.type, event, () => event);
    return !event.defaultPrevented;
  }

  setMaxListeners(): this {
    return this;
  }

  getMaxListeners(): number {
    return Infinity;
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `MessagePort { refed: ${this.hasRef()} }`;
  }
}

Object.setPrototypeOf(MessagePort.prototype, NODE_THREADS.MessagePort.prototype);
for (const type of ['message', 'messageerror']) {
  Object.defineProperty(MessagePort.prototype, `on${type}`, {
    get(this: MessagePort) {
      return stateOf(this).handlers[type] ?? null;
    },
    set(this: MessagePort, handler: unknown) {
      const { handlers } = stateOf(this);
      this.off(type, handlers[type]);
      handlers[type] = typeof handler === 'function' ? handler : undefined;
      this.addEventListener(type, handlers[type]);
    },
  });
}

/** Turns `shell` into the port in front of the endpoint. */
export function makePort(host: PortHost, endpoint: Endpoint<Parcel>, shell: object = {}): object {
  const port = Object.setPrototypeOf(shell, MessagePort.prototype) as MessagePort;
  // The only way to learn that `structuredClone` has met an object.
  Object.defineProperty(port, MARK, { enumerable: true, get: () => cloning.visit?.(port) });
  const listeners = new Listeners((hadAny, hasAny) => {
    // In another order, this listener might have been the first or the last.
    if (hadAny === hasAny) state.endpoint.noteRead();
    else state.endpoint.receives = state.endpoint.isReferenced = hasAny;
  });
  const state: PortState = { host, listeners, handlers: {}, endpoint, isClosed: false };
  portStates.set(port, state);
  connect(port, endpoint);
  return port;
}

export function connect(port: object, endpoint: Endpoint<Parcel>): void {
  const state = stateOf(port);
  state.endpoint = endpoint;
  endpoint.attach({
    onMessage(parcel) {
      const data = state.host.unpack(parcel);
      const ports = parcel.ports.map((it) => it.shell);
      state.listeners.dispatch(port, 'message', data, () =>
        eventOf(port, 'message', { data, ports }),
      );
    },
    onClose() {
      state.isClosed = true;
      const event = eventOf(port, 'close', {});
      state.listeners.dispatch(port, 'close', event, () => event);
    },
  });
}
