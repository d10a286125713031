// The buffer through which lists pass between a host and a module. A word is an f64 that holds an
// integer, so that it can carry any address.
import { List, LIST_BYTES } from './list';

const WORDS = memory.data(LIST_BYTES, 4);

export function words(): List<f64> {
  return changetype<List<f64>>(WORDS);
}

/** Empties the buffer, for a call's output. */
export function output(): List<f64> {
  words().length = 0;
  return words();
}

/** Makes room for the next call's input, and returns where the host should write it. */
export function reserveWords(count: i32): usize {
  output().resize(count);
  return words().data;
}

/** Where the last call left its output. */
export function wordsAddress(): usize {
  return words().data;
}
