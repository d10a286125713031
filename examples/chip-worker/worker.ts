/** The host's Worker: its states, its leases, its registry, and a close that can be retried. */
import type { ChipCallable } from 'stuntrig';
import { type Engine, ignore, Queue } from './engine.ts';

export type State = 'NEW' | 'INITIALIZING' | 'READY' | 'FAILED' | 'CLOSED';

export class WrongState extends Error {
  override readonly name = 'WrongState';
}

export interface DeviceBuffer {
  readonly rank: number;
  readonly id: number;
  readonly sizeBytes: number;
}

interface Registration {
  readonly id: number;
  readonly callable: ChipCallable;
  count: number;
}

function contentOf({ name, bytesPerItem, scalars, reference, code }: ChipCallable): string {
  return JSON.stringify([name, bytesPerItem, scalars ?? 0, String(reference), code]);
}

export class Worker {
  readonly #engine: Engine;
  /** By content. */
  readonly #registry = new Map<string, Registration>();
  readonly #registryChanges = new Queue();
  /** Each buffer that is not being freed, with the operations that are using it. */
  readonly #buffers = new Map<DeviceBuffer, Set<Promise<unknown>>>();
  #state: State = 'NEW';
  #leases = 0;
  #onDrained: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get state(): State {
    return this.#state;
  }

  /** If it fails, nothing is left running. */
  init(): Promise<void> {
    return this.#leased('NEW', async () => {
      this.#state = 'INITIALIZING';
      try {
        await this.#engine.start();
        for (const registration of this.#registry.values()) await this.#install(registration);
      } catch (error) {
        if (this.state !== 'CLOSED') this.#state = 'FAILED';
        // Whatever this leaves, close tries again.
        await this.#engine.abort().catch(ignore);
        throw error;
      }
      this.#require('INITIALIZING');
      this.#state = 'READY';
    });
  }

  /** Resolves to the callable's id. Equal callables share one, and are counted. */
  async register(callable: ChipCallable): Promise<number> {
    if (this.#state === 'NEW') return this.#record(this.#registrationOf(callable));
    const publish = (): Promise<number> =>
      this.#registryChanges.add(async () => {
        const registration = this.#registrationOf(callable);
        if (registration.count === 0) await this.#install(registration);
        return this.#record(registration);
      });
    return this.#leased('READY', publish);
  }

  async unregister(id: number): Promise<void> {
    if (this.#state === 'NEW') return void this.#forget(id);
    const withdraw = (): Promise<void> =>
      this.#registryChanges.add(async () => {
        if (this.#forget(id)) await this.#uninstall(id);
      });
    return this.#leased('READY', withdraw);
  }

  malloc(sizeBytes: number, rank = 0): Promise<DeviceBuffer> {
    return this.#leased('READY', async () => {
      const { value: id } = await this.#engine.send(rank, { op: 'malloc', sizeBytes });
      const buffer = { rank, id, sizeBytes };
      this.#buffers.set(buffer, new Set());
      return buffer;
    });
  }

  /** Waits for the operations that use the buffer. If the free is refused, it can be retried. */
  free(buffer: DeviceBuffer): Promise<void> {
    return this.#leased('READY', async () => {
      const users = this.#usersOf(buffer);
      this.#buffers.delete(buffer);
      await Promise.allSettled(users);
      try {
        await this.#engine.send(buffer.rank, { op: 'free', buffer: buffer.id });
      } catch (error) {
        this.#buffers.set(buffer, users);
        throw error;
      }
    });
  }

  async copyTo(buffer: DeviceBuffer, data: ArrayBufferView): Promise<void> {
    const command = { op: 'copyTo', buffer: buffer.id, data } as const;
    await this.#using([buffer], () => this.#engine.send(buffer.rank, command));
  }

  async copyFrom(buffer: DeviceBuffer): Promise<Uint8Array> {
    const command = { op: 'copyFrom', buffer: buffer.id, sizeBytes: buffer.sizeBytes } as const;
    return (await this.#using([buffer], () => this.#engine.send(buffer.rank, command))).data;
  }

  /** Runs on the chip that has the buffers. */
  async run(id: number, buffers: readonly DeviceBuffer[], items: number): Promise<void> {
    const rank = buffers[0]?.rank ?? 0;
    if (buffers.some((it) => it.rank !== rank))
      throw new RangeError('The buffers are on two chips.');
    const command = { op: 'run', id, buffers: buffers.map((it) => it.id), items } as const;
    await this.#using(buffers, () => this.#engine.send(rank, command));
  }

  /** Callers that overlap share one outcome. After a failure, the next call tries again. */
  close(): Promise<void> {
    this.#state = 'CLOSED';
    this.#closing ??= this.#tearDown().catch((error: unknown) => {
      this.#closing = undefined;
      throw error;
    });
    return this.#closing;
  }

  async #tearDown(): Promise<void> {
    if (this.#leases > 0) await new Promise<void>((resolve) => (this.#onDrained = resolve));
    await this.#engine.stop();
    this.#registry.clear();
    this.#buffers.clear();
  }

  #require(state: State): void {
    if (this.#state !== state) throw new WrongState(`The worker is ${this.#state}, not ${state}.`);
  }

  /** Nothing awaits between the check and the count, so close sees every lease that is granted. */
  async #leased<T>(state: State, work: () => Promise<T>): Promise<T> {
    this.#require(state);
    this.#leases++;
    try {
      return await work();
    } finally {
      if (--this.#leases === 0) this.#onDrained?.();
    }
  }

  #using<T>(buffers: readonly DeviceBuffer[], work: () => Promise<T>): Promise<T> {
    return this.#leased('READY', () => {
      const lists = buffers.map((buffer) => this.#usersOf(buffer));
      const use: Promise<T> = work().finally(() => lists.forEach((users) => users.delete(use)));
      for (const users of lists) users.add(use);
      return use;
    });
  }

  #usersOf(buffer: DeviceBuffer): Set<Promise<unknown>> {
    const users = this.#buffers.get(buffer);
    if (users === undefined) throw new WrongState('The buffer has been freed.');
    return users;
  }

  /** The one that the registry has for this content, or else a new one with the lowest free id. */
  #registrationOf(callable: ChipCallable): Registration {
    const taken = new Set([...this.#registry.values()].map((it) => it.id));
    let id = 0;
    while (taken.has(id)) id++;
    return this.#registry.get(contentOf(callable)) ?? { id, callable, count: 0 };
  }

  #record(registration: Registration): number {
    registration.count++;
    this.#registry.set(contentOf(registration.callable), registration);
    return registration.id;
  }

  /** Returns whether that was its last registration. */
  #forget(id: number): boolean {
    for (const [content, it] of this.#registry) {
      if (it.id === id) return --it.count === 0 && this.#registry.delete(content);
    }
    return false;
  }

  /** On every chip or on none. Even the chip that failed may have taken the slot. */
  async #install({ id, callable }: Registration): Promise<void> {
    try {
      for (let rank = 0; rank < this.#engine.size; rank++) {
        await this.#engine.send(rank, { op: 'register', id, callable });
      }
    } catch (error) {
      await this.#uninstall(id).catch(ignore);
      throw error;
    }
  }

  /** One chip's failure does not spare the others. */
  async #uninstall(id: number): Promise<void> {
    const errors: unknown[] = [];
    for (let rank = 0; rank < this.#engine.size; rank++) {
      await this.#engine.send(rank, { op: 'unregister', id }).catch((error) => errors.push(error));
    }
    if (errors.length > 0) throw errors[0];
  }
}
