/** A thread that ends the process when native code keeps its event loop, and so its timeouts, from running. */
import { Worker } from 'node:worker_threads';

export const TICK_MS = 250;

const BEATS = 0;
const LIMIT_TICKS = 1;

/** It counts ticks and not time, so that a process that was stopped is not taken for hung. */
const THREAD = `
const fs = process.getBuiltinModule('node:fs');
const { cells, fd, crash, hang } = process.getBuiltinModule('node:worker_threads').workerData;
let seen = 0;
let ticks = 0;
setInterval(() => {
  const beats = Atomics.load(cells, ${BEATS});
  const limit = Atomics.load(cells, ${LIMIT_TICKS});
  ticks = beats === seen ? ticks + 1 : 0;
  seen = beats;
  if (limit === 0 || ticks < limit) return;
  try {
    const bytes = Buffer.alloc(fs.fstatSync(fd).size);
    fs.readSync(fd, bytes, 0, bytes.length, 0);
    const headline = hang.replace('%s', (ticks * ${TICK_MS}) / 1000);
    fs.writeSync(fd, bytes.toString().replace(crash, headline), 0);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}, ${TICK_MS});
`;

export class Watchdog {
  readonly #cells = new Int32Array(new SharedArrayBuffer(8));

  /** Before it kills, it turns the headline `crash` in the file into `hang`, with seconds for `%s`. */
  constructor(fd: number, crash: string, hang: string) {
    const workerData = { cells: this.#cells, fd, crash, hang };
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
