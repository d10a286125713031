/** Executes the runs that a script asks for, one after another, on the pump. */
import { UsageError } from '../core/errors.ts';
import type { Settings } from '../core/settings.ts';
import { VirtualClock } from './ambient/clock.ts';
import { type Ambient, ambient } from './ambient/current.ts';
import { checkShimsIntact, installShims } from './ambient/install.ts';
import { type Pause, pump, type Pumped } from './pump.ts';
import type { Run, Scenario, Stage } from './run.ts';

/** Yields each run that it wants executed, and is resumed once that run has its verdict. */
export type Script<Result> = Generator<Run, Result, void>;

/** The same in every run, so that code which reads the date replays. */
const EPOCH_MS = Date.UTC(2030, 0, 1);

export async function perform<Result>(
  scenario: Scenario,
  settings: Settings,
  signals: readonly AbortSignal[],
  write: (stage: Stage) => Script<Result>,
): Promise<Result> {
  if (ambient.current?.run) throw new UsageError('A search cannot be started from inside another.');
  const clock = new VirtualClock(EPOCH_MS);
  const session = new Session(write({ scenario, settings, clock }), clock, signals);
  const uninstall = installShims();
  try {
    await pump(session);
    return session.result!;
  } finally {
    uninstall();
    await session.run?.abandon();
  }
}

class Session<Result> implements Pumped {
  readonly ambient: Ambient;
  run: Run | undefined;
  result: Result | undefined;
  readonly #script: Script<Result>;
  readonly #signals: readonly AbortSignal[];

  constructor(script: Script<Result>, clock: VirtualClock, signals: readonly AbortSignal[]) {
    this.ambient = { clock, run: undefined };
    this.#script = script;
    this.#signals = signals;
  }

  advance(): boolean | Pause {
    for (const signal of this.#signals) signal.throwIfAborted();
    const more = this.run?.advance() ?? false;
    if (more) return more;
    if (this.run?.usageError) throw this.run.usageError;
    checkShimsIntact();
    const next = this.#script.next();
    if (next.done) {
      this.result = next.value;
      return false;
    }
    this.run = this.ambient.run = next.value;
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
