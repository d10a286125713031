/**
 * A thread that ends the process when native code keeps its event loop, and so its timeouts, from
 * running. It also ends a test worker whose run was cancelled, which would keep its devices.
 */
import { Worker } from 'node:worker_threads';
import { runnerPid } from '../process-identity.ts';

export const TICK_MS = 250;

/** How long the worker of a cancelled run has between TERM and KILL. */
const CANCEL_GRACE_TICKS = 8;

const BEATS = 0;
const LIMIT_TICKS = 1;

/** It counts ticks and not time, so that a process that was stopped is not taken for hung. */
const THREAD = `
const fs = process.getBuiltinModule('node:fs');
const { cells, fd, headlines, parentPid } = process.getBuiltinModule('node:worker_threads').workerData;
let seen = 0;
let ticks = 0;
let orphanTicks = 0;
function end(signal, headline) {
  try {
    const bytes = Buffer.alloc(fs.fstatSync(fd).size);
    fs.readSync(fd, bytes, 0, bytes.length, 0);
    const report = bytes.toString().replace(headlines.crash, headline.padEnd(headlines.crash.length));
    fs.writeSync(fd, report, 0);
  } finally {
    process.kill(process.pid, signal);
  }
}
setInterval(() => {
  if (parentPid !== undefined && process.ppid !== parentPid) {
    if (orphanTicks++ === 0) end('SIGTERM', headlines.cancelled);
    if (orphanTicks > ${CANCEL_GRACE_TICKS}) end('SIGKILL', headlines.cancelled);
  }
  const beats = Atomics.load(cells, ${BEATS});
  const limit = Atomics.load(cells, ${LIMIT_TICKS});
  ticks = beats === seen ? ticks + 1 : 0;
  seen = beats;
  if (limit === 0 || ticks < limit) return;
  end('SIGKILL', headlines.hang.replace('%s', (ticks * ${TICK_MS}) / 1000));
}, ${TICK_MS});
`;

export class HangWatchdog {
  readonly #cells = new Int32Array(new SharedArrayBuffer(8));

  /** Before it kills, it replaces the headline `crash` in the file. In `hang`, `%s` gets seconds. */
  constructor(fd: number, headlines: Readonly<Record<'crash' | 'hang' | 'cancelled', string>>) {
    const workerData = { cells: this.#cells, fd, headlines, parentPid: runnerPid() };
    new Worker(THREAD, { eval: true, workerData, execArgv: [], env: {} })
      .on('error', (error) => process.emitWarning(`No hang reports: ${error.message}`))
      .unref();
  }

  beat(): void {
    Atomics.add(this.#cells, BEATS, 1);
  }

  /** `Infinity` stands it down. */
  setLimit(limitMs: number): void {
    const ticks = Math.max(Math.ceil(limitMs / TICK_MS), 2);
    this.beat();
    Atomics.store(this.#cells, LIMIT_TICKS, ticks < 2 ** 31 ? ticks : 0);
  }
}
