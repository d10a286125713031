import type { Shard } from '../../core/settings.ts';
import type { SearchOptions } from '../options.ts';
import { Random } from '../random.ts';
import { Auto } from './auto.ts';
import { Dpor } from './dpor.ts';
import { Exhaustive } from './exhaustive.ts';
import { pct, uniform } from './pickers.ts';
import { Sampler } from './sampler.ts';
import { Sharded } from './shard.ts';
import type { Strategy } from './strategy.ts';

const DEEPEST_PCT = 4;

export function strategyFor(options: SearchOptions, shard: Shard | undefined): Strategy {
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
