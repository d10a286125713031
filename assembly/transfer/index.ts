// The fake of NIXL's transfer agent, as NIXL 1.5.2 behaves over UCX and TCP.
//
// A posted transfer flies until the host lands or fails it, in any order, and its bytes move only
// then. Its owner learns of that, and sends its notification, when it next looks at the request.
// Releasing a request or invalidating its peer stops no transfer. An agent can die, and come back
// under its old name. docs/abi/transfer.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export {
  createAgent,
  createBackend,
  deregisterMem,
  destroyAgent,
  genNotif,
  getNotifs,
  killAgent,
  registerMem,
  restartAgent,
} from './agents';
export { checkRemoteMD, getLocalMD, invalidateRemoteMD, loadRemoteMD } from './metadata';
export {
  createXferReq,
  getXferStatus,
  loseNotif,
  makeXferReq,
  postXferReq,
  prepXferDlist,
  releasedDlistH,
  releaseXferReq,
  stickStatus,
} from './requests';
export {
  copyFailed,
  deliverNotif,
  fail,
  hold,
  holdAll,
  inFlight,
  land,
  notifSenders,
  resume,
  takeCopies,
} from './wire';
