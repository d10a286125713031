/**
 * Loads a backend's sides on first use, so that importing its declaration is cheap. A side that is
 * still loading opens some turns later than a loaded one, which would make a search's first run
 * differ from the rest. A search therefore calls `loadLazySides` before it starts.
 */
import { isRecord } from './values.ts';

type SideName = 'fake' | 'real';
type Opener<Context, Opened> = (context: Context) => Opened | Promise<Opened>;

const loaders: Record<SideName, (() => Promise<unknown>)[]> = { fake: [], real: [] };

/** Makes a declaration's `fake` and `real` from modules that export `openFake` and `openReal`. */
export function lazySides<Context, Opened>(modules: {
  readonly fake: () => Promise<{ readonly openFake: Opener<Context, Opened> }>;
  readonly real: () => Promise<{ readonly openReal: Opener<Context, Opened> }>;
}): Record<SideName, Opener<Context, Opened>> {
  return {
    fake: lazily('fake', async () => (await modules.fake()).openFake),
    real: lazily('real', async () => (await modules.real()).openReal),
  };
}

/** Loads those sides of every backend. One that does not load fails only the rigs that use it. */
export async function loadLazySides(...sides: SideName[]): Promise<void> {
  await Promise.allSettled(sides.flatMap((side) => loaders[side].map((load) => load())));
}

function lazily<Context, Opened>(
  side: SideName,
  importOpener: () => Promise<Opener<Context, Opened>>,
): Opener<Context, Opened> {
  let open: Opener<Context, Opened> | undefined;
  async function load(): Promise<Opener<Context, Opened>> {
    return (open ??= await importOpener());
  }
  loaders[side].push(load);
  return (context) => (open ? open(context) : load().then((loaded) => loaded(context)));
}

/**
 * A copy of the options, for a function that loads its code before it reads them. Meanwhile the
 * caller may change the object for its next call. Anything but a plain object is returned as it is.
 */
export function optionsNow<Options>(options: Options): Options {
  const isPlain = isRecord(options) && Object.getPrototypeOf(options) === Object.prototype;
  return isPlain ? { ...options } : options;
}
