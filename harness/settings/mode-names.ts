/**
 * Judges the names in `STUNTRIG_MODE` that are no built-in backend's. Each is either a backend of
 * the user's or a mistake, and only a whole run shows which.
 */
import { BUILT_IN_BACKENDS, type Modes, OTHER_NAMES, slipAdvice } from './mode-text.ts';

const NAMES_FOR_ALL = ['all', 'mode', 'stuntrig'];

export function ownNames({ backendModes }: Modes): string[] {
  return [...(backendModes?.keys() ?? [])].filter((name) => !BUILT_IN_BACKENDS.includes(name));
}

/** Whether a backend that was meant by this name, and does not have it, is left on its fake. */
export function leavesFake({ mode, backendModes }: Modes, name: string): boolean {
  return mode === 'fake' && backendModes?.get(name) === 'hardware';
}

/** The complaint, if one of the `names` seems to ask for the real side of a built-in left on its fake. */
export function slipAmong(
  modes: Modes,
  names: readonly string[],
  backend: string,
): { name: string; message: string } | undefined {
  if (!BUILT_IN_BACKENDS.includes(backend) || modes.backendModes?.has(backend)) return undefined;
  const name = names.find((it) => leavesFake(modes, it) && standsFor(it).includes(backend));
  if (name === undefined) return undefined;
  return {
    name,
    message: `STUNTRIG_MODE names ${name}, but must be ${slipAdvice(name, backend)}.`,
  };
}

export function unmatchedText(name: string, scope: string): string {
  const meant = standsFor(name);
  const hint =
    meant.length === 1
      ? `Did you mean ${meant[0]}?`
      : `The built-in backends are ${BUILT_IN_BACKENDS.join(', ')}.`;
  return `stuntrig: STUNTRIG_MODE names ${name}, which matched no backend in ${scope}. ${hint}`;
}

/** `nixl` stands for transfer and `chips+nixl` for two, but `my-gpu` is the user's. */
function standsFor(name: string): string[] {
  const byWord = name
    .split(/[^\p{L}\p{N}]+/u)
    .map((word) =>
      BUILT_IN_BACKENDS.filter((it) => [it, ...OTHER_NAMES[it]!, ...NAMES_FOR_ALL].includes(word)),
    );
  return byWord.every((backends) => backends.length > 0) ? [...new Set(byWord.flat())] : [];
}
