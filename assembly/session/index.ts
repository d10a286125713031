// The fake of a session runtime: a client, one host process for each runtime, and an echo adapter.
//
// A host serves its requests in order, at once, unless one of them meets a fault: the adapter
// throws, or the host crashes, closes its stdin, hangs, replies late or writes a broken line. Only
// then does anything wait, and the embedder, which has the clock, is told to set a timer.
// docs/reference/abi/session.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export { alias, script } from './adapter';
export { takeNotices } from './notices';
export { crash, expire, invoke, runningHosts, start, stop } from './runtimes';
