/** Checks what callers pass, and turns it into requests. A wrong type is a `TypeError`. */
import { checkArgument, integerFrom, shape, wrongArgument } from '../../backend.ts';
import type { ChipCallable, ChipChildCommand, RunArgs } from './api.ts';
import { Limit, Op } from './codes.ts';
import type { ChipRequest } from './engine.ts';
import { ChipError } from './error.ts';

const ENTRY_NAME = /^[A-Za-z_$][\w$]{0,254}$/;

const WHOLE = integerFrom(0);
const INTEGER = shape<number>('an integer', Number.isSafeInteger);

export const wrong: typeof wrongArgument = wrongArgument;

export function whole(where: string, value: unknown): number {
  return checkArgument(where, value, WHOLE);
}

export function integer(where: string, value: unknown): number {
  return checkArgument(where, value, INTEGER);
}

export function object<T>(where: string, value: T): T {
  if (typeof value === 'object' && value !== null) return value;
  throw wrong(where, 'an object', value);
}

/** A copy, since the request may wait while the caller goes on to change its data. */
export function bytes(where: string, data: ArrayBufferView): Uint8Array {
  if (!ArrayBuffer.isView(data)) throw wrong(where, 'a typed array or a DataView', data);
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
}

function atMost(op: string, what: string, count: number, limit: number): void {
  if (count <= limit) return;
  throw new ChipError(op, 'too-large', `${count} ${what} is more than the limit of ${limit}`);
}

function list<T>(op: string, what: string, items: readonly T[], limit: number): T[] {
  if (!Array.isArray(items)) throw wrong(`${op}: ${what}`, 'an array', items);
  atMost(op, what, items.length, limit);
  return Array.from(items as readonly T[]);
}

export function registerRequest(op: string, id: number, callable: ChipCallable): ChipRequest {
  const {
    name,
    bytesPerItem,
    scalars = 0,
    reference,
    code = {},
  } = object(`${op}: callable`, callable);
  if (typeof name !== 'string' || !ENTRY_NAME.test(name)) {
    throw wrong(`${op}: name`, "the identifier of the kernel's entry point", name);
  }
  if (reference !== undefined && typeof reference !== 'function') {
    throw wrong(`${op}: reference`, 'a function', reference);
  }
  for (const [target, text] of Object.entries(object(`${op}: code`, code))) {
    if (typeof text === 'string' || text instanceof Uint8Array) continue;
    throw wrong(`${op}: code.${target}`, 'a string or a Uint8Array', text);
  }
  atMost(op, 'scalars', whole(`${op}: scalars`, scalars), Limit.scalars);
  const buffers = list(op, 'bytesPerItem', bytesPerItem, Limit.buffers).map((size) =>
    whole(`${op}: each of bytesPerItem`, size),
  );
  return { op: Op.register, id: whole(`${op}: id`, id), offset: scalars, buffers, callable };
}

export function runRequest<Buffer>(
  op: string,
  id: number,
  args: RunArgs<Buffer>,
  idOf: (buffer: Buffer) => number,
): ChipRequest {
  const { buffers = [], scalars = [], items } = object(`${op}: the arguments`, args);
  return {
    op: Op.run,
    id: whole(`${op}: id`, id),
    size: whole(`${op}: items`, items),
    buffers: list(op, 'buffers', buffers, Limit.buffers).map((buffer) => idOf(buffer)),
    scalars: list(op, 'scalars', scalars, Limit.scalars).map((scalar) =>
      integer(`${op}: each scalar`, scalar),
    ),
  };
}

export function commandRequest(where: string, command: ChipChildCommand): ChipRequest {
  object(`${where}: command`, command);
  const { op } = command;
  const bufferOf = (buffer: number): number => whole(`${op}: buffer`, buffer);
  const fits = (size: number): void => atMost(op, 'bytes in a mailbox', size, Limit.mailboxBytes);
  switch (op) {
    case 'malloc':
      return { op: Op.malloc, size: whole('malloc: sizeBytes', command.sizeBytes) };
    case 'free':
      return { op: Op.free, id: bufferOf(command.buffer) };
    case 'copyTo':
    case 'copyFrom': {
      const offset = whole(`${op}: offsetBytes`, command.offsetBytes ?? 0);
      const payload = op === 'copyTo' ? bytes('copyTo: data', command.data) : undefined;
      const size = op === 'copyTo' ? payload!.length : whole(`${op}: sizeBytes`, command.sizeBytes);
      fits(size);
      return { op: Op[op], id: bufferOf(command.buffer), size, offset, payload };
    }
    case 'register': {
      const request = registerRequest(op, command.id, command.callable);
      // Every target counts, so that what fits on the fake fits on any driver.
      const { name, code = {} } = command.callable;
      for (const text of Object.values(code)) fits(name.length + 1 + Buffer.byteLength(text));
      return request;
    }
    case 'unregister':
      return { op: Op.unregister, id: whole('unregister: id', command.id) };
    case 'run':
      return runRequest(op, command.id, command, bufferOf);
    case 'memoryInUse':
    case 'reset':
      return { op: Op[op] };
    default: {
      const known =
        'malloc, free, copyTo, copyFrom, register, unregister, run, memoryInUse or reset';
      throw wrong(`${where}: op`, known, op);
    }
  }
}
