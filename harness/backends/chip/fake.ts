/** The fake side. Its state and rules are in assembly/chip; this marshals, and computes runs. */
import {
  type DeviceInfo,
  messageOf,
  type SideContext,
  type SideEvent,
  UsageError,
  type WasmExports,
  type WasmInstance,
  WasmPool,
} from '../../backend.ts';
import type { ChipCallable } from './api.ts';
import { Op, Status, Step } from './codes.ts';
import {
  type ChipEngine,
  type ChipReply,
  type ChipRequest,
  type EngineChild,
  type EngineChip,
  NO_BYTES,
  type Soon,
  type Spawn,
  Waiters,
  wordsOf,
} from './engine.ts';
import { describeEvent, RUN_ENDS } from './events.ts';
import { type ChipSide, sideOver } from './side.ts';

/** docs/reference/abi/chip.md gives each one's parameters. */
// prettier-ignore
type ChipExports = WasmExports<
  | 'setDevice' | 'deviceMemory' | 'poisonDevice' | 'createChip' | 'submit' | 'isPoisoned'
  | 'describeRun' | 'endRun' | 'spawnChild' | 'loadWord' | 'storeWord' | 'storeCommand'
  | 'loadReply' | 'stepChild' | 'killChild' | 'orphanChild' | 'releaseChild' | 'listEvents'
  | 'isHostSpent'
>;
type Reference = NonNullable<ChipCallable['reference']>;

/** What the module cannot hold of a chip or a child. */
interface Companion {
  readonly nameOf: () => string;
  /** A callable's token is its place here, from 1. */
  readonly references: Reference[];
  /** Why its last run failed. */
  failure: string;
}

const pool = new WasmPool<ChipExports>('chip');
const DEFAULT_DEVICES: readonly number[] = Object.freeze([0, 1, 2, 3]);
const DEVICE_BYTES = 256 * 1024 * 1024;
const WORD_BYTES = Float64Array.BYTES_PER_ELEMENT;
const WORDS_PER_EVENT = 5;
const NO_EVENTS: readonly SideEvent[] = [];

const TEXTS: Readonly<Record<number, string>> = {
  [Status.badCallable]: 'the callable has no reference function for the fake to run',
  [Status.tooLarge]: 'the fake cannot read or write a buffer of more than 256 MiB',
};

class FakeChipEngine implements ChipEngine {
  readonly devices: readonly number[];
  #leased: WasmInstance<ChipExports> | undefined = pool.take();
  readonly #companions = new Map<number, Companion>();
  readonly #waiters = new Waiters();

  constructor(devices = DEFAULT_DEVICES) {
    this.devices = devices;
    for (const device of devices) this.#wasm.setDevice(device, DEVICE_BYTES, 0);
  }

  deviceInfo(device: number): DeviceInfo {
    this.#wasm.deviceMemory(device);
    const [totalBytes, free] = this.#output(2);
    // Measuring takes a context, which a spent process cannot make.
    const freeBytes = this.#wasm.isHostSpent() ? undefined : free;
    return { device, name: `fake device ${device}`, totalBytes: totalBytes!, freeBytes };
  }

  setDeviceMemory(device: number, totalBytes?: number, foreignBytes?: number): void {
    this.#wasm.deviceMemory(device);
    const [total, , foreign] = this.#output(3);
    this.#wasm.setDevice(device, totalBytes ?? total!, foreignBytes ?? foreign!);
  }

  poisonDevice(device: number): void {
    this.#wasm.poisonDevice(device);
  }

  deviceFailed(): void {}

  createChip(nameOf: () => string): EngineChip {
    const handle = this.#wasm.createChip();
    const companion = this.#accompany(handle, nameOf);
    const isPoisoned = (): boolean => this.#wasm.isPoisoned(handle) !== 0;
    const attempt = (request: ChipRequest): ChipReply => {
      const payloadBytes = this.#put(request, companion);
      const reply = this.#reply(this.#wasm.submit(handle, payloadBytes), companion);
      if (request.op === Op.finalize && reply.status === Status.ok) companion.references.length = 0;
      return reply;
    };
    return {
      get isPoisoned() {
        return isPoisoned();
      },
      attempt: (request) => this.#changed(attempt(request)),
      submit: (request) =>
        this.#changed(
          this.until(() => {
            const reply = attempt(request);
            return reply.status === Status.pending ? undefined : reply;
          }),
        ),
    };
  }

  spawnChild({ device, sticky, injection, holds }: Spawn, nameOf: () => string): EngineChild {
    const handle = this.#wasm.spawnChild(device, Number(sticky), injection, holds);
    const companion = this.#accompany(handle, nameOf);
    return {
      pid: undefined,
      load: (word) => this.#wasm.loadWord(handle, word),
      store: (word, value) =>
        void this.#changed(this.#leased?.exports.storeWord(handle, word, value)),
      storeCommand: (request) => this.#wasm.storeCommand(handle, this.#put(request, companion)),
      loadReply: () => this.#reply(this.#wasm.loadReply(handle), companion),
      kill: () => void this.#changed(this.#wasm.killChild(handle)),
      orphan: () => void this.#wasm.orphanChild(handle),
      release: () => {
        const status = this.#wasm.releaseChild(handle);
        if (status === Status.ok) companion.references.length = 0;
        return status;
      },
    };
  }

  until<T>(probe: () => T | undefined): Soon<T> {
    return this.#waiters.until(probe);
  }

  events(): readonly SideEvent[] {
    const count = this.#wasm.listEvents();
    if (count === 0) return NO_EVENTS;
    const { words, output } = this.#instance;
    const events: SideEvent[] = [];
    for (let at = output; events.length < count; at += WORDS_PER_EVENT) {
      const handle = words[at]!;
      const step = words[at + 1]!;
      const actor = this.#companions.get(handle)!.nameOf();
      events.push({
        actor,
        ...describeEvent(actor, step, words[at + 2]!, words[at + 3]!, words[at + 4]!),
        fire: () => {
          if (step !== RUN_ENDS) this.#wasm.stepChild(handle);
          if (step === RUN_ENDS || step === Step.execute) this.#compute(handle);
          this.#waiters.askAll();
        },
      });
    }
    return events;
  }

  close(): void {
    this.#waiters.clear();
    this.#companions.clear();
    if (this.#leased) pool.give(this.#leased);
    this.#leased = undefined;
  }

  get #instance(): WasmInstance<ChipExports> {
    if (this.#leased === undefined) throw new UsageError('This rig has closed.');
    return this.#leased;
  }

  get #wasm(): ChipExports {
    return this.#instance.exports;
  }

  #accompany(handle: number, nameOf: () => string): Companion {
    const companion = { nameOf, references: [], failure: '' };
    this.#companions.set(handle, companion);
    return companion;
  }

  #changed<T>(result: T): T {
    this.#waiters.askAll();
    return result;
  }

  #output(count: number, from = 0): number[] {
    const { words, output } = this.#instance;
    return Array.from(words.subarray(output + from, output + from + count));
  }

  /** Writes the request as the next call's input, and returns the size of its payload. */
  #put(request: ChipRequest, { references }: Companion): number {
    const reference = request.callable?.reference;
    if (reference && !references.includes(reference)) references.push(reference);
    const header = wordsOf(
      reference ? { ...request, size: references.indexOf(reference) + 1 } : request,
    );
    const { payload = NO_BYTES } = request;
    const at = this.#instance.reserve(header.length + Math.ceil(payload.length / WORD_BYTES));
    const { words } = this.#instance;
    words.set(header, at);
    if (payload.length > 0) {
      new Uint8Array(words.buffer).set(payload, (at + header.length) * WORD_BYTES);
    }
    return payload.length;
  }

  #reply(status: number, { failure }: Companion): ChipReply {
    const { words, output } = this.#instance;
    const start = words[output + 1]!;
    const data = new Uint8Array(words.buffer.slice(start, start + words[output + 2]!));
    const text = status === Status.runFailed ? failure : (TEXTS[status] ?? '');
    return { status, value: words[output]!, data, text };
  }

  /** The reference function works on copies, which it may keep: a view of memory could go stale. */
  #compute(handle: number): void {
    if (this.#wasm.describeRun(handle) === 0) return;
    const companion = this.#companions.get(handle)!;
    const [token = 0, items = 0, bufferCount = 0, scalarCount = 0] = this.#output(4);
    const places = this.#output(2 * bufferCount, 4);
    const scalars = this.#output(scalarCount, 4 + places.length);
    const copies = new Map<number, ArrayBuffer>();
    const buffers = Array.from({ length: bufferCount }, (_, index) => {
      const start = places[2 * index]!;
      const end = start + places[2 * index + 1]!;
      if (!copies.has(start)) copies.set(start, this.#wasm.memory.buffer.slice(start, end));
      return copies.get(start)!;
    });
    let failed = false;
    try {
      companion.references[token - 1]?.({ buffers, scalars, items });
      const memory = new Uint8Array(this.#wasm.memory.buffer);
      for (const [start, copy] of copies) memory.set(new Uint8Array(copy), start);
    } catch (error) {
      failed = true;
      companion.failure = messageOf(error);
    }
    this.#wasm.endRun(handle, Number(failed));
  }
}

export function openFake(context: SideContext): ChipSide {
  const engine = new FakeChipEngine(context.settings.devices);
  return sideOver(engine, context, {
    events: () => engine.events(),
    close: () => engine.close(),
  });
}
