/** In a soak, a search that its budget has stopped goes on sampling for one more turn. */
import type { Settings } from '../../core/settings.ts';
import { realNowMs, wallClockMs } from '../../support/real-time.ts';
import { strategyFor } from '../strategies/index.ts';
import type { Strategy } from '../strategies/strategy.ts';

const TURN_WITHOUT_A_TIMEOUT_MS = 2500;
const LONGEST_TURN_MS = 10_000;
/** However many searches a test makes, their turns leave it this long for its own work. */
const SPARE_MS = 1500;

interface VitestWorker {
  readonly current?: {
    readonly timeout?: number;
    readonly result?: { readonly startTime?: number };
  };
}

/** Only the `explore` fixture is told of its test, yet any search can make that test time out. */
function msLeftOfVitestTest(): number {
  const worker = Reflect.get(globalThis, '__vitest_worker__') as VitestWorker | undefined;
  const { timeout, result } = worker?.current ?? {};
  return timeout && result?.startTime ? result.startTime + timeout - wallClockMs() : Infinity;
}

export class Overtime {
  /** With no budget to finish in, `auto` only samples. */
  readonly strategy: Strategy;
  readonly #endMs: number;

  /** The turn counts from now, which is the start of the search. */
  constructor({ seed = 0, soak }: Settings, testEndMs: number | undefined) {
    const nowMs = realNowMs();
    const leftMs = testEndMs === undefined ? msLeftOfVitestTest() : testEndMs - nowMs;
    const turnMs =
      leftMs === Infinity
        ? TURN_WITHOUT_A_TIMEOUT_MS
        : Math.min(LONGEST_TURN_MS, leftMs / 2, (2 / 3) * (leftMs - SPARE_MS));
    this.#endMs = nowMs + Math.min(turnMs, soak!.endMs - wallClockMs());
    // The round's own seed may be the one that the search has just used.
    this.strategy = strategyFor({ strategy: 'auto', seed: -1 - seed, runs: 0 }, undefined);
  }

  get isOver(): boolean {
    return realNowMs() >= this.#endMs;
  }
}
