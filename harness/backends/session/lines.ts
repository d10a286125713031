/** Reads a host's two outputs within fixed bounds, however much it writes. */
import { protocolError, type RequestFailure } from './error.ts';

const LINE_LIMIT_MIB = 32;
export const LINE_LIMIT_BYTES: number = LINE_LIMIT_MIB * 1024 * 1024;
export const REPLY_TOO_LONG: RequestFailure = protocolError(
  `the reply is longer than the limit of ${LINE_LIMIT_MIB} MiB`,
);
const TAIL_BYTES = 16 * 1024;
const EXCERPT_CHARACTERS = 200;
const NEWLINE = 0x0a;

/** Splits bytes into lines. Blank lines, carriage returns and byte order marks are dropped. */
export class LineReader {
  /** Once a line has passed the limit, nothing more is read. */
  overflowed = false;
  #parts: Buffer[] = [];
  #bytes = 0;

  push(chunk: Buffer): string[] {
    const lines: string[] = [];
    for (let from = 0; from < chunk.length && !this.overflowed;) {
      const newline = chunk.indexOf(NEWLINE, from);
      const to = newline < 0 ? chunk.length : newline;
      this.#parts.push(chunk.subarray(from, to));
      this.#bytes += to - from;
      this.overflowed = this.#bytes > LINE_LIMIT_BYTES;
      if (this.overflowed) this.#parts = [];
      else if (newline >= 0) lines.push(...this.flush());
      from = to + 1;
    }
    return lines;
  }

  /** The line so far, as at the end of the stream. */
  flush(): string[] {
    const line = Buffer.concat(this.#parts).toString().trim();
    this.#parts = [];
    this.#bytes = 0;
    return line === '' ? [] : [line];
  }
}

/** The last 16 KiB of a stream. */
export class Tail {
  #bytes: Buffer = Buffer.alloc(0);

  push(chunk: Buffer): void {
    this.#bytes = Buffer.concat([this.#bytes, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  }

  get text(): string {
    // The cut may have left the last bytes of a character.
    return this.#bytes.toString().replace(/^\uFFFD{1,3}/, '');
  }
}

/** The start of a line, for a message. */
export function excerpt(line: string): string {
  const cut = line.length > EXCERPT_CHARACTERS ? '…' : '';
  return `${JSON.stringify(line.slice(0, EXCERPT_CHARACTERS))}${cut}`;
}
