/** Frames on two blocking pipes: the lengths of a JSON text and of a binary part, then both. */
import { readSync, writeSync } from 'node:fs';

const HEADER_BYTES = 8;
const BUFFER_BYTES = 64 * 1024;
/** Each payload starts at a multiple of this, so that a typed array can view it in place. */
const ALIGNMENT = 8;
const NO_BYTES = new ArrayBuffer(0);

export type Frames = Pick<Wire, 'read' | 'write' | 'attach' | 'received'>;

export class Wire {
  /** The binary part of the frame that was read last. */
  received: ArrayBuffer = NO_BYTES;
  readonly #input: number;
  readonly #output: number;
  readonly #onLost: () => never;
  readonly #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  #attached: { readonly offset: number; readonly bytes: Uint8Array }[] = [];
  #attachedBytes = 0;

  constructor(input: number, output: number, onLost: () => never) {
    this.#input = input;
    this.#output = output;
    this.#onLost = onLost;
  }

  /** The two ends take turns, so a read never gets a part of the next frame. */
  read(): unknown {
    let frame = this.#buffer;
    const filled = this.#fill(frame, 0, HEADER_BYTES);
    const textEnd = HEADER_BYTES + frame.readUInt32LE(0);
    const end = textEnd + frame.readUInt32LE(4);
    if (end > frame.length) frame = Buffer.concat([frame], end);
    this.#fill(frame, filled, end);
    this.received = end > textEnd ? new Uint8Array(frame.subarray(textEnd, end)).buffer : NO_BYTES;
    return JSON.parse(frame.toString('utf8', HEADER_BYTES, textEnd));
  }

  #fill(frame: Buffer, from: number, least: number): number {
    let filled = from;
    while (filled < least) {
      filled += readSync(this.#input, frame, filled, frame.length - filled, null) || this.#onLost();
    }
    return filled;
  }

  /** Adds a copy of the bytes to the next frame, and returns their offset in its binary part. */
  attach(bytes: Uint8Array): number {
    const offset = Math.ceil(this.#attachedBytes / ALIGNMENT) * ALIGNMENT;
    this.#attached.push({ offset, bytes: new Uint8Array(bytes) });
    this.#attachedBytes = offset + bytes.length;
    return offset;
  }

  write(message: object): void {
    const text = JSON.stringify(message);
    const textEnd = HEADER_BYTES + Buffer.byteLength(text);
    const end = textEnd + this.#attachedBytes;
    const frame = end <= BUFFER_BYTES ? this.#buffer : Buffer.alloc(end);
    frame.writeUInt32LE(textEnd - HEADER_BYTES, 0);
    frame.writeUInt32LE(this.#attachedBytes, 4);
    frame.write(text, HEADER_BYTES);
    for (const { offset, bytes } of this.#attached) frame.set(bytes, textEnd + offset);
    this.#attached = [];
    this.#attachedBytes = 0;
    try {
      for (let sent = 0; sent < end;) sent += writeSync(this.#output, frame, sent, end - sent);
    } catch {
      this.#onLost();
    }
  }
}
