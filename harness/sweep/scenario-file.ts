/** Reads a scenario from a JSON file. */
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, UsageError } from '../core/errors.ts';
import { printable } from '../report/text.ts';
import { checkScenario, type SweepScenario } from './scenario.ts';

const LIMIT_BYTES = 1024 * 1024;

/** Throws a `UsageError` that names the file, and the field or the line. */
export async function readScenario(file: string): Promise<SweepScenario> {
  try {
    // A stream, so that a pipe works and an endless file stops at the limit.
    const bytes = await buffer(createReadStream(file, { end: LIMIT_BYTES }));
    if (bytes.length > LIMIT_BYTES) throw new Error('It is larger than the limit of 1 MiB.');
    return checkScenario(parse(decode(bytes)));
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

/** Programs that write JSON give null for a field that they leave out. */
function withoutNullFields(this: unknown, key: string, value: unknown): unknown {
  return value === null && key !== '' && !Array.isArray(this) ? undefined : value;
}

function parse(json: string): unknown {
  if (json.trim() === '') throw new Error('It is empty.');
  try {
    return JSON.parse(json, withoutNullFields);
  } catch (cause) {
    const message = messageOf(cause);
    const position = /at position (\d+)/.exec(message)?.[1];
    const line = json.slice(0, Number(position)).split(/\r\n?|\n/).length;
    const where = position === undefined ? '' : ` on line ${line}`;
    throw new Error(`It is not valid JSON${where}: ${message}`, { cause });
  }
}
