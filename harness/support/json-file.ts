/** Reads a JSON file as editors and shells save it. */
import { createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, UsageError } from './errors.ts';
import { printable } from './text.ts';

const MIB = 1024 * 1024;

/** Throws a `UsageError` that names the file, with the line or whatever `check` objects to. */
export async function readJson<T>(
  file: string,
  limitMiB: number,
  check: (value: unknown) => T,
): Promise<T> {
  try {
    const checkSize = (sizeBytes: number): void => {
      if (sizeBytes <= limitMiB * MIB) return;
      throw new Error(`It is larger than the limit of ${limitMiB} MiB.`);
    };
    checkSize(statSync(file).size);
    // A stream, so that a pipe works and an endless one stops at the limit.
    const bytes = await buffer(createReadStream(file, { end: limitMiB * MIB, highWaterMark: MIB }));
    checkSize(bytes.length);
    return check(parse(decode(bytes)));
  } catch (cause) {
    throw new UsageError(printable(`${file}: ${messageOf(cause)}`), { cause });
  }
}

/** Windows PowerShell saves UTF-16 by default. The decoder drops a byte-order mark. */
function decode(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error('It is not valid UTF-8. Save it with that encoding.');
  }
}

function parse(json: string): unknown {
  if (json.trim() === '') throw new Error('It is empty.');
  try {
    return JSON.parse(json);
  } catch (cause) {
    const message = messageOf(cause);
    const position = /at position (\d+)/.exec(message)?.[1];
    const line = json.slice(0, Number(position)).split(/\r\n?|\n/).length;
    const where = position === undefined ? '' : ` on line ${line}`;
    throw new Error(`It is not valid JSON${where}: ${message}`, { cause });
  }
}
