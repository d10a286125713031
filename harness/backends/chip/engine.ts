/** What the fake and the real side each provide. All that is above it exists once. */
import type { DeviceInfo } from '../../backend.ts';
import type { ChipCallable } from './api.ts';

export interface ChipRequest {
  readonly op: number;
  readonly injection?: number;
  /** A device, a callable, a buffer or a run, as the operation has it. */
  readonly id?: number;
  readonly size?: number;
  readonly offset?: number;
  readonly buffers?: readonly number[];
  readonly scalars?: readonly number[];
  readonly payload?: Uint8Array;
  /** For `register`. Each engine takes from it what its target needs. */
  readonly callable?: ChipCallable;
}

export interface ChipReply {
  readonly status: number;
  /** With an error, its `Cause` if a fault caused it. */
  readonly value: number;
  readonly data: Uint8Array;
  /** The driver's or the reference function's own words. */
  readonly text: string;
}

/** A result that is there at once needs no promise, which keeps a search fast. */
export type Soon<T> = T | Promise<T>;

export function andThen<T, U>(value: Soon<T>, next: (value: T) => Soon<U>): Soon<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

export interface EngineChip {
  readonly isPoisoned: boolean;
  /** The reply may be `pending`. */
  attempt(request: ChipRequest): Soon<ChipReply>;
  /** Attempts it until the reply is not `pending`. */
  submit(request: ChipRequest): Soon<ChipReply>;
}

export interface EngineChild {
  readonly pid: number | undefined;
  load(word: number): number;
  store(word: number, value: number): void;
  /** Returns a status, as `release` does. */
  storeCommand(request: ChipRequest): number;
  loadReply(): ChipReply;
  kill(): void;
  orphan(): void;
  release(): number;
}

export interface Spawn {
  readonly device: number;
  readonly sticky: boolean;
  readonly injection: number;
  readonly holds: number;
}

export interface ChipEngine {
  readonly devices: readonly number[];
  deviceInfo(device: number): DeviceInfo;
  setDeviceMemory(device: number, totalBytes?: number, foreignBytes?: number): void;
  poisonDevice(device: number): void;
  /** The driver itself reported an error. */
  deviceFailed(device: number, cause: Error): void;
  /** `nameOf` gives its name in reports. */
  createChip(nameOf: () => string): EngineChip;
  spawnChild(spawn: Spawn, nameOf: () => string): EngineChild;
  /** Asks `probe` now, and again whenever something may have changed, until it has an answer. */
  until<T>(probe: () => T | undefined): Soon<T>;
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);
const NO_WORDS: readonly number[] = [];

/** The words of a request, as both the module and the addon read them. */
export function wordsOf(request: ChipRequest): number[] {
  const { op, injection = 0, id = 0, size = 0, offset = 0 } = request;
  const { buffers = NO_WORDS, scalars = NO_WORDS } = request;
  return [op, injection, id, size, offset, buffers.length, scalars.length, ...buffers, ...scalars];
}

/** Those who wait for something that no call of theirs brings about. */
export class Waiters {
  readonly #waiting = new Set<() => void>();

  get size(): number {
    return this.#waiting.size;
  }

  until<T>(probe: () => T | undefined): Soon<T> {
    const now = probe();
    if (now !== undefined) return now;
    return new Promise<T>((resolve, reject) => {
      const ask = (): void => {
        try {
          const answer = probe();
          if (answer === undefined) return;
          resolve(answer);
        } catch (error) {
          reject(error);
        }
        this.#waiting.delete(ask);
      };
      this.#waiting.add(ask);
    });
  }

  askAll(): void {
    for (const ask of this.#waiting) ask();
  }

  /** Their promises never settle, like those of any call that a closing rig leaves behind. */
  clear(): void {
    this.#waiting.clear();
  }
}
