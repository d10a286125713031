// Handles count up from 1 across all kinds and are never issued twice, so a forged handle, a stale
// one and one of another kind all find nothing.
import { List, LIST_BYTES } from './list';

const TABLE = memory.data(LIST_BYTES, 4);

/** Each entry has a kind in its upper half and an address in its lower. */
function table(): List<u64> {
  return changetype<List<u64>>(TABLE);
}

/** Kinds are positive. */
export function openHandle<T>(kind: i32, object: T): i32 {
  table().push(((<u64>kind) << 32) | (<u64>changetype<usize>(object)));
  return table().length;
}

export function findHandle<T>(kind: i32, handle: i32): T | null {
  if (handle < 1 || handle > table().length) return null;
  const entry = table().at(handle - 1);
  return <i32>(entry >> 32) === kind ? changetype<T>(<usize>entry) : null;
}

export function closeHandle(handle: i32): void {
  table().set(handle - 1, 0);
}

export function lastHandle(): i32 {
  return table().length;
}
