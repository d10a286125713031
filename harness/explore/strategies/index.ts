import type { Shard } from '../../settings/variables.ts';
import { Random } from '../../support/random.ts';
import { Auto } from './auto.ts';
import { Dpor } from './dpor.ts';
import { Exhaustive } from './exhaustive.ts';
import { pct, uniform } from './pickers.ts';
import { Sampler } from './sampler.ts';
import { Sharded } from './shard.ts';
import type { Strategy } from './strategy.ts';

const DEEPEST_PCT = 4;

export type StrategyName = 'auto' | 'random' | 'pct' | 'exhaustive' | 'dpor';

export function strategyFor(
  options: { strategy: StrategyName; seed: number; runs: number },
  shard: Shard | undefined,
): Strategy {
  if (options.strategy === 'dpor') return new Dpor();
  const random = new Random(options.seed, shard?.index ?? 0);
  const strategy = {
    auto: () => new Auto(random, options.runs),
    exhaustive: () => new Exhaustive(),
    random: () => new Sampler(random, () => uniform),
    pct: () => new Sampler(random, () => pct(1 + random.below(DEEPEST_PCT))),
  }[options.strategy]();
  return shard ? new Sharded(strategy, shard) : strategy;
}
