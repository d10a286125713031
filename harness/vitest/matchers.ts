import { expect } from 'vitest';
import { type FailureKind, RigFailure } from '../core/errors.ts';
import { retainersOf } from '../support/retainers.ts';
import { printable } from '../support/text.ts';

interface MatcherResult {
  readonly pass: boolean;
  message(): string;
}

declare module 'vitest' {
  // With no type parameter, this merges on both Vitest 4 and 5.
  interface Matchers {
    /** Forces collections, and prints what retains the target of the `WeakRef` if it survives. */
    toBeCollected(): Promise<void>;
    /** For `rig.close()`, `explore(…)` or `check(…)`: it ends in a failure with these kinds. */
    toFailWith(...kinds: FailureKind[]): Promise<void>;
  }
}

async function toBeCollected(reference: WeakRef<object>): Promise<MatcherResult> {
  const path = await retainersOf(reference);
  if (path === undefined) {
    return { pass: true, message: () => 'expected the object to be alive, but it was collected' };
  }
  const lines = path.map((link) => `  ${printable(link)}`).join('\n');
  return {
    pass: false,
    message: () => `expected the object to be collected, but it is kept alive by:\n\n${lines}`,
  };
}

interface Failed {
  readonly kinds: readonly FailureKind[];
  readonly report: string;
}

async function toFailWith(received: unknown, ...kinds: FailureKind[]): Promise<MatcherResult> {
  let failure: Failed | undefined;
  try {
    failure = ((await received) as { failure?: Failed } | undefined)?.failure;
  } catch (error) {
    if (!(error instanceof RigFailure)) throw error;
    failure = { kinds: error.kinds, report: error.message };
  }
  const pass = failure !== undefined && kinds.every((kind) => failure.kinds.includes(kind));
  const wanted = `expected ${pass ? 'no' : 'a'} failure${kinds.length > 0 ? ` with ${kinds.join(', ')}` : ''}`;
  const got = failure ? `got:\n\n${failure.report}` : 'every check passed';
  return { pass, message: () => `${wanted}, but ${got}` };
}

expect.extend({ toBeCollected, toFailWith });

export { expect };
