export type { TransferApi, Vram, XferAgent, XferDesc, XferDlist, XferReq } from './api.ts';
export { transferBackend, type TransferStandIn } from './declaration.ts';
export { TransferError } from './error.ts';
