// The fake of Node's threads: isolates, which are workers or forked children, and the ports between
// them. The embedder runs the scripts and keeps the messages. This module says what may happen next.
//
// Each port delivers in order, and different ports in any order. An isolate ends when nothing that is
// referenced is left in it, or at any moment if it crashes or is terminated. Its ports then close,
// what it had sent still arrives, and what it had not read is lost.
// docs/reference/abi/threads.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export { isIdle, pendingEvents } from './events';
export { begin, join, phaseOf, setBusy, spawn, stop, terminate } from './isolates';
export { adopt, carry, close, entangle, finishClose, follow } from './ports';
export { openPort, post, receive, setFlags } from './ports';
