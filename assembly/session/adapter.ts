// What the adapter keeps: histories, aliases and the script. All text is tokens that the embedder
// chooses, equal for equal text.
import { create } from '../common/heap';
import { List, LIST_BYTES } from '../common/list';
import { ALIAS_CYCLE, Reply } from './codes';

/** The turns of one runtime id in one base folder. It outlives the runtimes that use it. */
@unmanaged
export class History {
  folder: i32;
  id: i32;
  /** Pairs of an input and the text of its reply, which is 0 for an echo. */
  turns: List<f64>;
}

const HISTORIES = memory.data(LIST_BYTES, 4);
const ALIAS_NAMES = memory.data(LIST_BYTES, 4);
const ALIAS_TARGETS = memory.data(LIST_BYTES, 4);
const SCRIPT = memory.data(LIST_BYTES, 4);
const SCRIPT_POSITION = memory.data(4, 4);

function tokens(address: usize): List<i32> {
  return changetype<List<i32>>(address);
}

/** Follows aliases from `id` to their end, or until it meets `until`. */
function resolve(id: i32, until: i32): i32 {
  while (id !== until) {
    const at = tokens(ALIAS_NAMES).indexOf(id);
    if (at < 0) break;
    id = tokens(ALIAS_TARGETS).at(at);
  }
  return id;
}

export function alias(id: i32, target: i32): i32 {
  if (resolve(target, id) === id) return ALIAS_CYCLE;
  const at = tokens(ALIAS_NAMES).indexOf(id);
  if (at >= 0) {
    tokens(ALIAS_TARGETS).set(at, target);
  } else {
    tokens(ALIAS_NAMES).push(id);
    tokens(ALIAS_TARGETS).push(target);
  }
  return 0;
}

export function historyOf(folder: i32, givenId: i32): History {
  const id = resolve(givenId, -1);
  const histories = changetype<List<History>>(HISTORIES);
  for (let index = 0; index < histories.length; index++) {
    const known = histories.at(index);
    if (known.folder === folder && known.id === id) return known;
  }
  const history = create<History>();
  history.folder = folder;
  history.id = id;
  history.turns = create<List<f64>>();
  histories.push(history);
  return history;
}

export function script(reply: Reply, token: i32): void {
  tokens(SCRIPT).push(reply);
  tokens(SCRIPT).push(token);
}

/** The next word of the script. Past its end that is 0, which reads as an echo. */
export function readScript(): i32 {
  const position = load<i32>(SCRIPT_POSITION);
  if (position === tokens(SCRIPT).length) return 0;
  store<i32>(SCRIPT_POSITION, position + 1);
  return tokens(SCRIPT).at(position);
}
