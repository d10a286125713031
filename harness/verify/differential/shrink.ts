import { realNowMs } from '../../support/real-time.ts';
import { compare, type DifferentialTrial, type Disagreement, knownAs, repeat } from './trial.ts';

/** Each attempt opens the real side, which can take seconds. */
const SHRINK_LIMIT_MS = 30_000;

/**
 * Drops runs of steps, ever shorter ones, for as long as the same call still disagrees. The result
 * is `undefined` if even the whole sequence does not disagree a second time.
 */
export async function shrink(
  trial: DifferentialTrial,
  found: Disagreement,
  signal: AbortSignal | undefined,
): Promise<Disagreement | undefined> {
  const deadlineMs = realNowMs() + SHRINK_LIMIT_MS;
  async function without(from: Disagreement, at: number, size: number): Promise<typeof best> {
    signal?.throwIfAborted();
    const steps = from.lines.toSpliced(at, size).map((line) => line.step);
    const { disagreement } = await compare(trial, await repeat(trial, steps));
    const isSame = disagreement?.name === found.name && !knownAs(trial.model, disagreement);
    return isSame ? disagreement : undefined;
  }

  let best: Disagreement | undefined = await without(found, 0, 0);
  if (best === undefined) return undefined;
  for (let size = Math.ceil(best.lines.length / 4); realNowMs() < deadlineMs;) {
    const before: number = best.lines.length;
    // From the end, so that the steps which use a result go before the one that makes it.
    for (let at = before - size; at >= 0 && realNowMs() < deadlineMs; at -= size) {
      if (at < best.lines.length) best = (await without(best, at, size)) ?? best;
    }
    if (size === 1 && best.lines.length === before) break;
    size = Math.ceil(size / 2);
  }
  return best;
}
