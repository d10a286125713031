/** An isolate's `process`: a copy of the real one, with its own events, streams and exit. */
import { EventEmitter } from 'node:events';
import { Readable, Writable } from 'node:stream';
import type { AnyFunction } from '../support/values.ts';
import type { Isolate } from './isolate.ts';

export type Write = (chunk: Buffer) => void;

export interface Stdio {
  /** Default: an empty stream. */
  readonly stdin?: Readable | undefined;
  /** Default: the test's own. */
  readonly stdout?: Write | undefined;
  readonly stderr?: Write | undefined;
}

/** The test's process may have an IPC channel, and its runner may have patched its events. */
// prettier-ignore
const NOT_INHERITED = [
  ...Object.keys(EventEmitter.prototype),
  'send', '_send', 'disconnect', '_disconnect', 'channel', '_channel', 'connected',
  'mainModule', 'stdin', 'stdout', 'stderr',
];

function writerFor(write: Write): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      if (chunk.length > 0) write(Buffer.from(chunk));
      done();
    },
  });
}

function lazily(make: () => unknown): PropertyDescriptor {
  let made: unknown;
  return { get: () => (made ??= make()), enumerable: true, configurable: true };
}

export function processOf(isolate: Isolate, stdio: Stdio, members: object): NodeJS.Process {
  const inherited: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(process);
  for (const key of NOT_INHERITED) delete inherited[key];
  const own = {
    exitCode: undefined,
    exit: (code?: number) => isolate.exit(code),
    nextTick(callback: AnyFunction, ...args: unknown[]): void {
      if (typeof callback !== 'function') process.nextTick(callback);
      process.nextTick(() => isolate.enter(() => callback(...args)));
    },
    ...members,
  };
  const { stdin, stdout, stderr } = stdio;
  return Object.create(Object.getPrototypeOf(process) as object, {
    ...inherited,
    ...Object.getOwnPropertyDescriptors(new EventEmitter()),
    ...Object.getOwnPropertyDescriptors(own),
    stdin: lazily(() => stdin ?? Readable.from([])),
    stdout: lazily(() => (stdout ? writerFor(stdout) : process.stdout)),
    stderr: lazily(() => (stderr ? writerFor(stderr) : process.stderr)),
  }) as NodeJS.Process;
}
