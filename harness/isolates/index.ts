/** What `loadIsolates` gives a backend that runs scripts in this process. */
export { blockingError, refusingWait } from './atomics.ts';
export { Endpoint } from './endpoint.ts';
export { currentIsolate, Isolate, runIn } from './isolate.ts';
export { processOf } from './process.ts';
export { runScript } from './script.ts';
export { IsolateTable } from './table.ts';
export { openStdin } from './stdin.ts';
