// The fake of WebGPU's device timeline: objects and what they refer to, map states, encoders, the
// queue, error scopes, limits and memory. It runs no shader, and only buffers have contents.
//
// Almost nothing here fails by throwing. A call that breaks a rule raises an error on its device
// and leaves an invalid object, whose every use raises another. An allocation can find the memory
// full, and a pipeline can fail to compile. A device can be lost at any time: it then raises
// nothing, does no work and maps no buffer.
// docs/reference/abi/webgpu.md lists the exports.
export { staticBytes } from '../common/heap';
export { reserveWords, wordsAddress } from '../common/words';
export { beginMap, claimRange, finishMap, mapState, unmap } from './buffers';
export { bytesAt } from './bytes';
export { loseDevice, openDevice, popScope, pushScope, takeError } from './devices';
export { beginPass, encode, endPass, finish } from './encoders';
export { memoryInUse, setMemory } from './memory';
export { nextDispatch, submit, write } from './queue';
export { bytesHeld, createBuffer, createObject, destroyObject } from './resources';
