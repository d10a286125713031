// Requests and replies, as a chip takes them directly and a child through its mailbox.
import { create } from '../common/heap';
import { List } from '../common/list';
import { output, words } from '../common/words';
import { Limit, Status } from './protocol';

const HEADER_WORDS = 7;

@unmanaged
export class Request {
  op: i32;
  injection: i32;
  /** A device, a callable, a buffer or a run, as the operation has it. */
  id: f64;
  size: f64;
  offset: f64;
  buffers: List<f64>;
  scalars: List<f64>;
  payload: List<u8>;

  static create(): Request {
    const request = create<Request>();
    request.buffers = create<List<f64>>();
    request.scalars = create<List<f64>>();
    request.payload = create<List<u8>>();
    return request;
  }

  /** Takes the host's input: a header, the two lists, then the payload's bytes. */
  read(payloadBytes: i32): i32 {
    const input = words();
    if (input.length < HEADER_WORDS || payloadBytes < 0) return Status.badArgument;
    if (input.at(5) > Limit.buffers || input.at(6) > Limit.scalars) return Status.tooLarge;
    const buffers = <i32>input.at(5);
    const scalars = <i32>input.at(6);
    const end = HEADER_WORDS + buffers + scalars;
    if (buffers < 0 || scalars < 0 || (<i64>input.length - end) * 8 < payloadBytes) {
      return Status.badArgument;
    }
    this.op = <i32>input.at(0);
    this.injection = <i32>input.at(1);
    this.id = input.at(2);
    this.size = input.at(3);
    this.offset = input.at(4);
    this.buffers.length = this.scalars.length = this.payload.length = 0;
    this.buffers.append(input, HEADER_WORDS, buffers);
    this.scalars.append(input, HEADER_WORDS + buffers, scalars);
    this.payload.resize(payloadBytes);
    memory.copy(this.payload.data, input.data + <usize>end * 8, payloadBytes);
    return Status.ok;
  }
}

@unmanaged
export class Reply {
  status: i32;
  /** With an error, its `Cause` if a fault caused it. */
  value: f64;
  bytes: List<u8>;

  static create(): Reply {
    const reply = create<Reply>();
    reply.bytes = create<List<u8>>();
    return reply;
  }

  clear(): void {
    this.status = Status.ok;
    this.value = 0;
    this.bytes.length = 0;
  }

  /** Leaves the value, and the address and count of the bytes, as output. */
  write(): i32 {
    const out = output();
    out.push(this.value);
    out.push(<f64>this.bytes.data);
    out.push(this.bytes.length);
    return this.status;
  }
}
