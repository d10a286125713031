// The bytes are in the host, so it does the copying, on orders from here. An order is the request,
// the two types of memory and a count, then that many ranges to read and as many to write.
import { create } from '../common/heap';
import { List, LIST_BYTES } from '../common/list';
import { findHandle } from '../common/handles';
import { output } from '../common/words';
import { Request, REQUEST } from './model';
import {
  addrAt,
  countOf,
  devIdOf,
  lenAt,
  memTypeOf,
  pushRange,
  RANGE_WORDS,
  Ranges,
  spaceAt,
} from './ranges';

const ORDERS = memory.data(LIST_BYTES, 4);

function orders(): List<f64> {
  return changetype<List<f64>>(ORDERS);
}

/** Whether the range at `index` of `list` begins where the last of `sofar` ends. */
function continues(sofar: Ranges, list: Ranges, index: i32): bool {
  const last = countOf(sofar) - 1;
  if (last < 0 || spaceAt(sofar, last) !== devIdOf(spaceAt(list, index))) return false;
  return addrAt(sofar, last) + lenAt(sofar, last) === addrAt(list, index);
}

function add(sofar: Ranges, list: Ranges, index: i32, len: f64, joins: bool): void {
  const last = countOf(sofar) - 1;
  if (joins) sofar.set(RANGE_WORDS * last + 1, lenAt(sofar, last) + len);
  else pushRange(sofar, addrAt(list, index), len, devIdOf(spaceAt(list, index)));
}

/** Orders the first `limit` bytes of the transfer to be copied. Neighbours become one copy. */
export function orderCopies(request: Request, limit: f64): void {
  const from = request.writes ? request.local : request.remote;
  const to = request.writes ? request.remote : request.local;
  const sources = create<Ranges>();
  const targets = create<Ranges>();
  for (let index = 0; index < countOf(from); index++) {
    const len = min(limit, lenAt(from, index));
    if (len === 0) continue;
    limit -= len;
    // Where a copy reads what the one before it wrote, they must stay two.
    const joins =
      continues(sources, from, index) &&
      continues(targets, to, index) &&
      (memTypeOf(spaceAt(from, 0)) !== memTypeOf(spaceAt(to, 0)) ||
        abs(addrAt(from, index) - addrAt(to, index)) >= lenAt(sources, countOf(sources) - 1) + len);
    add(sources, from, index, len, joins);
    add(targets, to, index, len, joins);
  }
  if (sources.length > 0) {
    orders().push(request.handle);
    orders().push(memTypeOf(spaceAt(from, 0)));
    orders().push(memTypeOf(spaceAt(to, 0)));
    orders().push(countOf(sources));
    orders().append(sources, 0, sources.length);
    orders().append(targets, 0, targets.length);
  }
  sources.dispose();
  targets.dispose();
}

export function takeCopies(): i32 {
  const count = orders().length;
  output().append(orders(), 0, count);
  orders().length = 0;
  return count;
}

/** The host could not make one of the request's copies. */
export function copyFailed(handle: i32, status: i32): void {
  const request = findHandle<Request>(REQUEST, handle);
  if (request) request.status = status;
}
