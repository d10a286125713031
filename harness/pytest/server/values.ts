/** Converts values and errors to and from JSON, for one rig. An object with `$` stands for more. */
import { isInjected } from '../../core/errors.ts';
import { isError, messageOf, UsageError } from '../../support/errors.ts';
import { mapFields } from '../../support/values.ts';
import type { ErrorText } from './messages.ts';
import type { Frames } from './wire.ts';

const PACKED = { B: Uint8Array, i: Int32Array, d: Float64Array, Q: BigUint64Array };
const FORMATS = Object.keys(PACKED) as (keyof typeof PACKED)[];

/** The client's number for each object that stands for one of its own. */
const clientIds = new WeakMap<object, number>();
/** By the name of the client's class, which a report prints. */
const prototypes = new Map<string, object>();
let lastId = 0;

// oxlint-disable-next-line typescript/no-explicit-any -- JSON from the client
type Json = any;

export class Values {
  readonly #wire: Frames;
  /** The client's handles and errors by their positive numbers, and the server's by negative ones. */
  readonly #known = new Map<number, unknown>();

  constructor(wire: Frames) {
    this.#wire = wire;
  }

  /** It must be called before the next frame is read, which replaces the binary part. */
  decode(json: Json): unknown {
    if (typeof json !== 'object' || json === null) return json ?? undefined;
    if (Array.isArray(json)) return json.map((item) => this.decode(item));
    switch (json.$) {
      case 'packed': {
        const Packed = PACKED[json.format as keyof typeof PACKED];
        return new Packed(this.#wire.received, json.at, json.bytes / Packed.BYTES_PER_ELEMENT);
      }
      case 'integer':
        return BigInt(json.text);
      case 'float':
        return Number(json.text);
      case 'map':
        return new Map(this.decode(json.entries) as [unknown, unknown][]);
      case 'object':
        return this.#known.get(json.id) ?? this.#standFor(json);
      case 'labelled':
        return Object.assign(
          Object.create({ constructor: { name: json.label } }) as object,
          this.decode(json.value),
        );
      case 'error':
        return this.decodeError(json);
      default:
        return mapFields(json, (field) => this.decode(field));
    }
  }

  #standFor({ id, type, methods }: { id: number; type: string; methods?: string[] }): object {
    if (!prototypes.has(type)) prototypes.set(type, { constructor: { name: type } });
    const object = Object.create(prototypes.get(type)!) as Record<string, unknown>;
    clientIds.set(object, id);
    // Only a handle comes with a list of methods, and only a handle must be known again.
    for (const method of methods ?? []) object[method] = () => {};
    if (methods) this.#known.set(id, object);
    return object;
  }

  encode(value: unknown): unknown {
    if (typeof value === 'bigint') return { $: 'integer', text: String(value) };
    if (typeof value === 'number' && !Number.isFinite(value)) {
      return { $: 'float', text: String(value) };
    }
    if (typeof value === 'function' || value === undefined) return null;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.encode(item));
    if (isError(value)) return { $: 'error', ...this.encodeError(value) };
    if (clientIds.has(value)) return { $: 'object', id: clientIds.get(value) };
    if (value instanceof Map) return { $: 'map', entries: this.encode([...value]) };
    if (ArrayBuffer.isView(value)) {
      const format = FORMATS.find((it) => value instanceof PACKED[it]) ?? 'B';
      const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
      return { $: 'packed', format, at: this.#wire.attach(bytes), bytes: bytes.length };
    }
    if (Object.getPrototypeOf(value) === Object.prototype) {
      return mapFields(value, (field) => this.encode(field));
    }
    return { $: 'object', id: this.#keep(value), type: value.constructor?.name };
  }

  #keep(value: unknown): number {
    this.#known.set(--lastId, value);
    return lastId;
  }

  /** An error that comes back is the same object, so that the ledger records it only once. */
  decodeError({ id, name, message, frames = [] }: ErrorText): unknown {
    if (this.#known.has(id)) return this.#known.get(id);
    const error =
      name === 'UsageError' ? new UsageError(message) : Object.assign(new Error(message), { name });
    error.stack = frames.map(([file, line, at]) => `    at ${at} (${file}:${line}:1)`).join('\n');
    clientIds.set(error, id);
    this.#known.set(id, error);
    return error;
  }

  encodeError(error: unknown): ErrorText {
    const own = isError(error) ? Object.entries(error) : [];
    return {
      id: clientIds.get(error as object) ?? this.#keep(error),
      name: isError(error) ? error.name : 'Error',
      message: messageOf(error),
      fields: Object.fromEntries(own.filter(([, it]) => [it].flat().every(isPlain))),
      injected: isInjected(error),
    };
  }
}

function isPlain(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}
