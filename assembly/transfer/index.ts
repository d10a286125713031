// The fake of NIXL's transfer agent, as NIXL 1.5.2 behaves over UCX and TCP, and over POSIX.
//
// A posted transfer flies until the host lands or fails it, in any order, and its bytes move only
// then. Its owner learns of that, and sends its notification, when it next looks at the request.
// Releasing a request or invalidating its peer stops no transfer. An agent can die, and come back
// under its old name. docs/reference/abi/transfer.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export {
  checkBackends,
  createAgent,
  createBackend,
  destroyAgent,
  genNotif,
  getNotifs,
  killAgent,
  makeConnection,
  queryMem,
  restartAgent,
} from './agents';
export { copyFailed, takeCopies } from './copies';
export {
  checkRemoteMD,
  getLocalMD,
  getLocalPartialMD,
  invalidateRemoteMD,
  loadRemoteMD,
} from './metadata';
export {
  getXferStatus,
  getXferTelemetry,
  loseNotif,
  postXferReq,
  queryXferBackend,
  releaseXferReq,
  stickStatus,
} from './posts';
export { deregisterMem, registerMem } from './registrations';
export { createXferReq, makeXferReq, prepXferDlist, releasedDlistH } from './requests';
export { deliverNotif, fail, hold, holdAll, inFlight, land, notifSenders, resume } from './wire';
