// The fake of Linux's process table, as one PID namespace shows it to one process, the caller.
//
// A signal is received at once, unless its target is stopped. Dying of it is an event, and so is
// being reaped, so the caller can meet a process that is dying, a zombie or gone. A number is
// reissued only when nothing reserves it. docs/reference/abi/processes.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export {
  boot,
  exit,
  fire,
  pendingEvents,
  reap,
  reissue,
  start,
  stop,
  surviveTerm,
  wait,
  wrapPids,
} from './lifecycle';
export { close, cmdline, describe, list, open, read, stat, threads } from './procfs';
export { kill, pidfdPoll, pidfdSendSignal, takeReceipts } from './signals';
