// The fake of an accelerator's runtime: devices with finite memory, and workers that drive them.
//
// A launched run ends when the host says so, and the host computes its result. A failed run poisons
// its worker until a reset; a poisoned device stays so for the next worker too. A run can also
// spend its process, as a faulting CUDA kernel does, and no reset cures that. A child takes one
// mailbox access a step, so its parent's accesses can fall between any two. It can fail or crash
// at its start or in a command, and stop at any step. docs/reference/abi/chip.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export { isHostSpent } from './worker';
export { deviceMemory, poisonDevice, setDevice } from './devices';
export {
  createChip,
  describeRun,
  endRun,
  isPoisoned,
  killChild,
  listEvents,
  loadReply,
  loadWord,
  orphanChild,
  releaseChild,
  spawnChild,
  stepChild,
  storeCommand,
  storeWord,
  submit,
} from './exports';
