/** Executes the runs that a script asks for, one after another, in one quiescence loop. */
import { onAbort } from '../../support/abort.ts';
import { UsageError } from '../../support/errors.ts';
import { keepAllocationsYoung } from '../../support/garbage.ts';
import { refuseJest } from '../../support/jest.ts';
import { VirtualClock } from '../shims/clock.ts';
import { currentRun, type ShimContext } from '../shims/context.ts';
import { installShims, resetShims } from '../shims/install.ts';
import { dateSetByTest } from '../shims/mocks.ts';
import { type Advancing, type Pause, runToQuiescence } from './quiescence-loop.ts';
import type { Run, RunSetup } from './run.ts';

/** Yields each run that it wants executed, and is resumed once that run has its verdict. */
export type RunScript<Result> = Generator<Run, Result, void>;

/** The same in every run, so that code which reads the date replays. */
const EPOCH_MS = Date.UTC(2030, 0, 1);

export async function executeRuns<Result>(
  subject: Omit<RunSetup, 'clock'>,
  signals: readonly AbortSignal[],
  write: (setup: RunSetup) => RunScript<Result>,
): Promise<Result> {
  refuseJest('A search');
  if (currentRun()) throw new UsageError('A search cannot be started from inside another.');
  const clock = new VirtualClock(dateSetByTest() ?? EPOCH_MS);
  const loop = new RunLoop(write({ ...subject, clock }), clock, signals);
  const stops = signals.map((it) => onAbort(it, () => (loop.mayBeAborted = true)));
  const uninstall = installShims();
  const allowOld = keepAllocationsYoung();
  try {
    await runToQuiescence(loop);
    return loop.result!;
  } finally {
    for (const stopListening of stops) stopListening();
    allowOld();
    uninstall();
    await loop.run?.abandon();
  }
}

class RunLoop<Result> implements Advancing {
  readonly shimContext: ShimContext;
  run: Run | undefined;
  result: Result | undefined;
  /** Asking the signals at every step would be slow. */
  mayBeAborted = true;
  readonly #script: RunScript<Result>;
  readonly #signals: readonly AbortSignal[];

  constructor(script: RunScript<Result>, clock: VirtualClock, signals: readonly AbortSignal[]) {
    this.shimContext = { clock, run: undefined };
    this.#script = script;
    this.#signals = signals;
  }

  advance(): boolean | Pause {
    if (this.mayBeAborted) for (const signal of this.#signals) signal.throwIfAborted();
    this.mayBeAborted = false;
    const more = this.run?.advance() ?? false;
    if (more) return more;
    if (this.run?.usageError) throw this.run.usageError;
    resetShims();
    const next = this.#script.next();
    if (next.done) {
      this.result = next.value;
      return false;
    }
    this.run = this.shimContext.run = next.value;
    this.run.start();
    return true;
  }

  noteResource(io: boolean): void {
    if (this.run === undefined) return;
    this.run.madeResource = true;
    this.run.mayHaveEscaped ||= io;
  }

  noteEndlessImmediates(): void {
    this.run?.noteEndlessImmediates();
  }
}
