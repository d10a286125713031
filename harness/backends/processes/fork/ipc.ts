/** One end of an IPC channel: `send`, `disconnect` and their events, on a child or on its `process`. */
import { constants } from 'node:os';
import { deserialize, serialize } from 'node:v8';
import { type Endpoint, type SideContext, UsageError } from '../../../backend.ts';
import type { ForkOptions } from './command.ts';

type Target = Pick<NodeJS.EventEmitter, 'emit' | 'listenerCount'> & {
  on(event: string, listener: (event: unknown) => void): unknown;
};
type SendCallback = (error: Error | null) => void;

interface IpcOptions {
  readonly endpoint: Endpoint<unknown>;
  readonly context: SideContext;
  readonly serialization: ForkOptions['serialization'];
  /** That of the process which has this end. */
  readonly nextTick: (work: () => void) => void;
  /** The other end has closed. */
  readonly onEnd?: () => void;
}

const SENDABLE = ['string', 'object', 'number', 'boolean'];
const READS = ['', 'has its next message in the same read, so no promise settles in between'];

function nodeError(Class: ErrorConstructor, code: string, message: string): Error {
  return Object.assign(new Class(message), { code });
}

function brokenPipe(): Error {
  const fields = { errno: -constants.errno.EPIPE, syscall: 'write' };
  return Object.assign(nodeError(Error, 'EPIPE', 'write EPIPE'), fields);
}

export function openIpc(target: Target, options: IpcOptions): Ipc {
  return new Ipc(target, options);
}

class Ipc {
  readonly #target: Target;
  readonly #options: IpcOptions;
  /** Node keeps the messages that come while nobody listens. */
  #unheard: unknown[] = [];
  #isConnected = true;
  /** What `channel.ref` or `channel.unref` has said, which overrides the listeners. */
  #explicitRef: boolean | undefined;

  constructor(target: Target, options: IpcOptions) {
    this.#target = target;
    this.#options = options;
    Object.assign(target, {
      connected: true,
      channel: { ref: () => this.#setRef(true), unref: () => this.#setRef(false) },
      send: (message: unknown, ...rest: unknown[]) => this.#send(message, rest),
      disconnect: () => this.#disconnect(),
    });
    const { endpoint, nextTick } = options;
    endpoint.attach({ onMessage: (it) => this.#read(it), onClose: () => this.#end() });
    endpoint.receives = true;
    target.on('newListener', (event) => {
      if (event === 'message' || event === 'disconnect') this.#updateRef(true);
      if (event === 'message') nextTick(() => this.#flush());
    });
    target.on('removeListener', () => this.#updateRef());
  }

  #emit(event: string, ...args: unknown[]): void {
    this.#options.context.noteListeners();
    this.#target.emit(event, ...args);
  }

  #setRef(isOn: boolean): void {
    this.#explicitRef = isOn;
    this.#updateRef();
  }

  #updateRef(isListening = false): void {
    const listeners =
      this.#target.listenerCount('message') + this.#target.listenerCount('disconnect');
    this.#options.endpoint.isReferenced = this.#explicitRef ?? (isListening || listeners > 0);
  }

  #send(message: unknown, rest: unknown[]): boolean {
    const { endpoint, nextTick, serialization } = this.#options;
    endpoint.noteRead();
    const callback = rest.find((it) => typeof it === 'function') as SendCallback | undefined;
    const fail = (error: Error): void =>
      nextTick(() => (callback ? callback(error) : this.#emit('error', error)));
    if (!this.#isConnected) {
      fail(nodeError(Error, 'ERR_IPC_CHANNEL_CLOSED', 'Channel closed'));
      return false;
    }
    if (message === undefined)
      throw nodeError(TypeError, 'ERR_MISSING_ARGS', 'The "message" argument must be specified');
    if (!SENDABLE.includes(typeof message)) {
      const text = 'The "message" argument must be one of type string, object, number, or boolean.';
      throw nodeError(TypeError, 'ERR_INVALID_ARG_TYPE', text);
    }
    if (rest[0] && rest[0] !== callback)
      throw new UsageError('During intercept(), send() cannot pass a socket or a server.');
    const copy: unknown =
      serialization === 'advanced'
        ? deserialize(serialize(message))
        : JSON.parse(JSON.stringify(message));
    if (!endpoint.post(copy)) fail(brokenPipe());
    else if (callback) nextTick(() => callback(null));
    return true;
  }

  #read(message: unknown): void {
    const { endpoint, context } = this.#options;
    const isUnheard = this.#target.listenerCount('message') === 0 || this.#unheard.length > 0;
    if (isUnheard) this.#unheard.push(message);
    else this.#emit('message', message, undefined);
    if (endpoint.hasMessages && context.choose(endpoint.name, READS) === 1)
      this.#read(endpoint.take()!.message);
  }

  #flush(): void {
    if (this.#target.listenerCount('message') === 0) return;
    for (const message of this.#unheard.splice(0)) this.#emit('message', message, undefined);
  }

  #disconnect(): void {
    this.#options.endpoint.noteRead();
    if (this.#isConnected) return this.#close();
    const text = 'IPC channel is already disconnected';
    this.#emit('error', nodeError(Error, 'ERR_IPC_DISCONNECTED', text));
  }

  #close(): void {
    this.#isConnected = false;
    this.#unheard = [];
    this.#options.endpoint.discard();
    Object.assign(this.#target, { connected: false, channel: null });
    this.#options.nextTick(() => this.#emit('disconnect'));
  }

  #end(): void {
    this.#close();
    this.#options.onEnd?.();
  }
}
