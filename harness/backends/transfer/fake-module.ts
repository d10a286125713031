/** One rig's instance of transfer.wasm, and the passing of lists, names and messages to it. */
import { UsageError, type WasmExports, type WasmInstance, WasmPool } from '../../backend.ts';

/** docs/reference/abi/transfer.md gives each one's parameters. */
// prettier-ignore
export type TransferExports = WasmExports<
  | 'createAgent' | 'destroyAgent' | 'createBackend' | 'checkBackends'
  | 'registerMem' | 'deregisterMem' | 'queryMem'
  | 'getLocalMD' | 'getLocalPartialMD' | 'loadRemoteMD' | 'invalidateRemoteMD' | 'checkRemoteMD'
  | 'makeConnection' | 'prepXferDlist' | 'releasedDlistH' | 'createXferReq' | 'makeXferReq'
  | 'postXferReq' | 'getXferStatus' | 'getXferTelemetry' | 'queryXferBackend' | 'releaseXferReq'
  | 'genNotif' | 'getNotifs'
  | 'inFlight' | 'land' | 'notifSenders' | 'deliverNotif' | 'takeCopies' | 'copyFailed'
  | 'holdAll' | 'hold' | 'resume' | 'fail' | 'loseNotif' | 'stickStatus'
  | 'killAgent' | 'restartAgent'
>;

const pool = new WasmPool<TransferExports>('transfer');
const NONE: readonly never[] = [];
const NO_TOKEN = 0;
const WORD_BYTES = Float64Array.BYTES_PER_ELEMENT;

export class TransferModule {
  #leased: WasmInstance<TransferExports> | undefined = pool.take();
  /** The module knows names and messages only by their index here. */
  readonly #names: string[] = [''];
  readonly #messages: (Uint8Array | undefined)[] = [undefined];
  #bytes: Uint8Array | undefined;

  get exports(): TransferExports {
    return this.#instance.exports;
  }

  get isOpen(): boolean {
    return this.#leased !== undefined;
  }

  get hasMessages(): boolean {
    return this.#messages.length > 1;
  }

  nameToken(name: string): number {
    const known = this.#names.indexOf(name);
    return known < 0 ? this.#names.push(name) - 1 : known;
  }

  nameOf(token: number): string {
    return this.#names[token]!;
  }

  messageToken(message: Uint8Array | undefined): number {
    return message === undefined ? NO_TOKEN : this.#messages.push(Uint8Array.from(message)) - 1;
  }

  messageOf(token: number): Uint8Array {
    return this.#messages[token]!.slice();
  }

  /** Makes the words of one list, or of two, the next call's input. */
  put(first: Float64Array, second?: Float64Array): void {
    const at = this.#instance.reserve(first.length + (second?.length ?? 0));
    this.#instance.words.set(first, at);
    if (second) this.#instance.words.set(second, at + first.length);
  }

  putBytes(bytes: Uint8Array): void {
    const at = this.#instance.reserve(Math.ceil(bytes.length / WORD_BYTES));
    if (bytes.length > 0) new Uint8Array(this.#instance.words.buffer).set(bytes, at * WORD_BYTES);
  }

  /** The last call's output, if it is short. */
  take(count: number): readonly number[] {
    if (count === 0) return NONE;
    const { output, words } = this.#instance;
    const taken: number[] = [];
    for (let index = 0; index < count; index++) taken.push(words[output + index]!);
    return taken;
  }

  takeWords(count: number): Float64Array {
    const { output, words } = this.#instance;
    return words.slice(output, output + count);
  }

  /** The same as bytes. Made in this way, a short array needs no buffer outside V8's heap. */
  takeBytes(count: number): Uint8Array {
    const { output, words } = this.#instance;
    if (this.#bytes?.length !== words.byteLength) this.#bytes = new Uint8Array(words.buffer);
    return this.#bytes.slice(output * WORD_BYTES, (output + count) * WORD_BYTES);
  }

  close(): void {
    if (this.#leased !== undefined) pool.give(this.#leased);
    this.#leased = undefined;
  }

  /** Once closed, the instance may be another rig's. */
  get #instance(): WasmInstance<TransferExports> {
    if (this.#leased !== undefined) return this.#leased;
    throw new UsageError('The transfer fake was used after its rig had closed.');
  }
}
