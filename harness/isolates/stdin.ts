/** An isolate's standard input. Each chunk is a step, and reading keeps the isolate alive. */
import { Readable, Writable } from 'node:stream';
import { Endpoint } from './endpoint.ts';
import type { Isolate } from './isolate.ts';
import type { IsolateTable } from './table.ts';

export interface Stdin {
  readonly writable: Writable;
  readonly readable: Readable;
  connect(reader: Isolate): void;
}

export function openStdin(table: IsolateTable, name: string): Stdin {
  const writer = new Endpoint<Buffer>(table, `${name} input`);
  const reader = new Endpoint<Buffer>(table, `${name} stdin`);
  writer.entangle(reader);
  const readable = new Readable({
    read() {
      reader.attach({
        describe: () => 'gets data',
        onMessage: (chunk) => readable.push(chunk),
        onClose: () => readable.push(null),
      });
      reader.receives = reader.isReferenced = true;
    },
  }).on('pause', () => (reader.isReferenced = false));
  const writable = new Writable({
    write(chunk: Buffer, _encoding, done) {
      writer.post(Buffer.from(chunk));
      done();
    },
  }).on('close', () => writer.discard());
  return { writable, readable, connect: (isolate) => reader.adopt(isolate) };
}
