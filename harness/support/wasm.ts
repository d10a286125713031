/** Loads the fakes' WebAssembly modules and pools their instances. docs/reference/wasm-abi.md has the ABI. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from './errors.ts';
import { PACKAGE_DIR } from './paths.ts';

export const WASM_DIR: string = join(PACKAGE_DIR, 'dist', 'wasm');

/** What every module exports, from assembly/common. */
export interface CommonExports {
  readonly memory: { readonly buffer: ArrayBuffer };
  staticBytes(): number;
  reserveWords(count: number): number;
  wordsAddress(): number;
}

/** The exports of a module whose own functions have those names. */
export type WasmExports<Name extends string> = CommonExports &
  Record<Name, (...args: number[]) => number>;

/** The part of the `WebAssembly` global that is used here. Node's types leave it to the DOM's. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: unknown };
};

const WORD_BYTES = Float64Array.BYTES_PER_ELEMENT;
/** Memory never shrinks, so an instance that has grown past this is not kept. */
const POOLED_BYTES_LIMIT = 16 * 1024 * 1024;
const POOLED_INSTANCES_LIMIT = 16;

export class WasmInstance<Exports extends CommonExports> {
  readonly exports: Exports;
  /** A module has no mutable global, and its heap is rooted here, so this is all of its state. */
  readonly #pristine: Float64Array;
  #words: Float64Array;

  constructor(exports: Exports) {
    this.exports = exports;
    this.#words = new Float64Array(exports.memory.buffer);
    this.#pristine = this.#words.slice(0, Math.ceil(exports.staticBytes() / WORD_BYTES));
  }

  /** All of memory. Growth detaches it, so it is good only until the next call into the module. */
  get words(): Float64Array {
    if (this.#words.length === 0) this.#words = new Float64Array(this.exports.memory.buffer);
    return this.#words;
  }

  /** Makes room for the next call's words, and returns the index in `words` of the first. */
  reserve(count: number): number {
    return (this.exports.reserveWords(count) >>> 0) / WORD_BYTES;
  }

  /** The index in `words` of the first that the last call left. */
  get output(): number {
    return (this.exports.wordsAddress() >>> 0) / WORD_BYTES;
  }

  restore(): void {
    this.words.set(this.#pristine);
  }
}

/** Hands out instances of one module, each in its first state. */
export class WasmPool<Exports extends CommonExports> {
  readonly #name: string;
  readonly #path: string;
  readonly #idle: WasmInstance<Exports>[] = [];
  #module: object | undefined;

  constructor(name: string, dir: string = WASM_DIR) {
    this.#name = name;
    this.#path = join(dir, `${name}.wasm`);
  }

  take(): WasmInstance<Exports> {
    return this.#idle.pop() ?? this.#instantiate();
  }

  /** The caller must not use the instance again. */
  give(instance: WasmInstance<Exports>): void {
    if (instance.words.byteLength > POOLED_BYTES_LIMIT) return;
    if (this.#idle.length >= POOLED_INSTANCES_LIMIT) return;
    instance.restore();
    this.#idle.push(instance);
  }

  #instantiate(): WasmInstance<Exports> {
    const module = (this.#module ??= new WebAssembly.Module(this.#read()));
    // The only assertion in a module is its heap's.
    const abort = (): never => {
      throw new RangeError(`The ${this.#name} fake has run out of memory.`);
    };
    try {
      const { exports } = new WebAssembly.Instance(module, { env: { abort } });
      return new WasmInstance(exports as Exports);
    } catch (cause) {
      if (!(cause instanceof RangeError)) throw cause;
      throw new UsageError(
        `The ${this.#name} fake could not get its memory (${cause.message}). Node reserves about ` +
          '10 GiB of address space for each open fake: close rigs that are done, lift ' +
          '`ulimit -v`, or run Node with --disable-wasm-trap-handler.',
        { cause },
      );
    }
  }

  #read(): Uint8Array {
    try {
      return readFileSync(this.#path);
    } catch (cause) {
      throw new UsageError(
        `The ${this.#name} fake is not built (${messageOf(cause)}). Run \`npm run build\` in ` +
          "stuntrig's folder. An install from git with --ignore-scripts skips that step.",
        { cause },
      );
    }
  }
}
