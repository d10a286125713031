// What the embedder must do after a call: settle requests, and set or clear timers.
import { List, LIST_BYTES } from '../common/list';
import { output } from '../common/words';
import { Ending, Notice, Wait } from './codes';

const NOTICES = memory.data(LIST_BYTES, 4);

function notices(): List<f64> {
  return changetype<List<f64>>(NOTICES);
}

function notify(notice: Notice, subject: i32, code: i32, token: i32, extraWords: i32): void {
  notices().push(notice);
  notices().push(subject);
  notices().push(code);
  notices().push(token);
  notices().push(extraWords);
}

export function answer(ticket: i32, ending: Ending, token: i32 = 0): void {
  notify(Notice.Answer, ticket, ending, token, 0);
}

export function answerWithTurns(ticket: i32, turns: List<f64>): void {
  notify(Notice.Answer, ticket, Ending.Done, 0, turns.length);
  notices().append(turns, 0, turns.length);
}

/** Replaces the runtime's one timer. */
export function setTimer(runtime: i32, wait: Wait): void {
  notify(Notice.Timer, runtime, wait, 0, 0);
}

/** Moves the notices to the word buffer, and returns how many words they take. */
export function takeNotices(): i32 {
  const count = notices().length;
  output().append(notices(), 0, count);
  notices().length = 0;
  return count;
}
