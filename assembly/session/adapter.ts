// What the adapter keeps: histories, aliases and the script. All text is tokens that the embedder
// chooses, equal for equal text.
import { create } from '../common/heap';
import { List, LIST_BYTES } from '../common/list';
import { ALIAS_CYCLE, Reply } from './codes';
import { Request } from './request';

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
const REPLIES = memory.data(LIST_BYTES, 4);
const REPLY_TOKENS = memory.data(LIST_BYTES, 4);
const REPLIES_TAKEN = memory.data(4, 4);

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

function replies(): List<Reply> {
  return changetype<List<Reply>>(REPLIES);
}

export function script(reply: Reply, token: i32): void {
  replies().push(reply);
  tokens(REPLY_TOKENS).push(token);
}

/** Gives the turn the next scripted reply, if one is left. */
export function takeReply(turn: Request): void {
  const taken = load<i32>(REPLIES_TAKEN);
  if (taken === replies().length) return;
  store<i32>(REPLIES_TAKEN, taken + 1);
  turn.reply = replies().at(taken);
  turn.replyToken = tokens(REPLY_TOKENS).at(taken);
}
