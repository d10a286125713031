/**
 * The maps and the waits for the queue whose callers have not been answered. Whatever an engine has
 * done by then, such a map is pending, and `unmap` or `destroy` rejects it at once.
 */
import type { Finisher, WebGpuEngine } from './engine.ts';
import { abortError, operationError } from './error.ts';
import { type Method, methodOf } from './interfaces.ts';
import type { GpuPeer } from './peer.ts';

const UNMAP = methodOf('buffer', 'unmap');

/** What settles the caller's promise once the seam has answered. This class wraps both. */
export interface Settlers {
  resolve(this: void, value: unknown): void;
  reject(this: void, error: unknown): void;
}

interface PendingMap {
  readonly settlers: Settlers;
  /** It is bound to fail, and leaves the earlier mapping as it is. */
  readonly wasMapped: boolean;
}

export class PendingWork {
  readonly #engine: WebGpuEngine;
  readonly #maps = new Map<GpuPeer, PendingMap>();
  /** Each resolves once a call has settled, and is kept with that call's device until then. */
  readonly #inFlight = new Map<Promise<void>, GpuPeer>();

  constructor(engine: WebGpuEngine) {
    this.#engine = engine;
  }

  mapState(buffer: GpuPeer): string {
    return this.#maps.get(buffer)?.wasMapped === false ? 'pending' : this.#engine.mapState(buffer);
  }

  /** One of the buffer's methods is about to reach the engine. */
  meet(buffer: GpuPeer, { op, name }: Method): void {
    const map = this.#maps.get(buffer);
    if (map === undefined || (op === 'getMappedRange' && map.wasMapped)) return;
    if (op === 'getMappedRange' || op === 'mapAsync') {
      throw operationError(`${name}: ${buffer.description} has a map pending.`);
    }
    this.#maps.delete(buffer);
    map.settlers.reject(abortError(`mapAsync: ${name}() came before the map had finished.`));
  }

  map(buffer: GpuPeer, settlers: Settlers, start: () => Finisher): Finisher {
    const map = { settlers, wasMapped: this.mapState(buffer) === 'mapped' };
    const end = start();
    const take = (): boolean => this.#maps.get(buffer) === map && this.#maps.delete(buffer);
    const { resolve, reject } = settlers;
    // V8 would make a function that is written straight into a property in its old generation.
    const fail = (error: unknown): void => {
      if (take() && !map.wasMapped) this.#engine.call(buffer, UNMAP, []);
      reject(error);
    };
    const succeed = (): void => {
      if (!take()) return;
      if (this.#engine.mapState(buffer) === 'mapped') resolve(undefined);
      else reject(abortError('mapAsync: the device is lost.', buffer.device.loss?.cause));
    };
    settlers.reject = fail;
    settlers.resolve = succeed;
    this.#track(buffer, settlers);
    this.#maps.set(buffer, map);
    return () => {
      if (this.#maps.get(buffer) === map) return end();
      throw abortError('The map was cancelled.');
    };
  }

  /** The standard's one rule of order: `onSubmittedWorkDone` settles after what came before it. */
  workDone(queue: GpuPeer, settlers: Settlers, end: Finisher): Finisher {
    const earlier = [...this.#inFlight].filter(([, device]) => device === queue.device);
    this.#track(queue, settlers);
    return earlier.length === 0 ? end : () => Promise.all(earlier.map(([it]) => it)).then(end);
  }

  #track({ device }: GpuPeer, settlers: Settlers): void {
    const settled: Promise<void> = new Promise((done) => {
      for (const key of ['resolve', 'reject'] as const) {
        const settle = settlers[key];
        const tracked = (value: unknown): void => {
          settle(value);
          this.#inFlight.delete(settled);
          done();
        };
        settlers[key] = tracked;
      }
    });
    this.#inFlight.set(settled, device);
  }

  close(): void {
    this.#maps.clear();
  }
}
