/** Puts a `GPU` where a browser has it, with the classes and the constants. */
import { availableParallelism } from 'node:os';
import { Patches, UsageError } from '../../backend.ts';
import { GLOBALS } from './classes.ts';

let isIntercepting = false;

/** Node 20 has no `navigator`. This has what later versions give theirs. */
function newNavigator(): object {
  return {
    hardwareConcurrency: availableParallelism(),
    language: 'en-US',
    languages: ['en-US'],
    platform: process.platform,
    userAgent: `Node.js/${Number.parseInt(process.versions.node, 10)}`,
  };
}

/** Returns the way to stop. */
export function interceptGlobals(gpu: object): () => void {
  if (isIntercepting) {
    throw new UsageError(
      'Another rig stands behind navigator.gpu. That is global, so tests that call intercept() ' +
        'cannot be concurrent.',
    );
  }
  isIntercepting = true;
  const patches = new Patches();
  const scope = globalThis as Record<string, unknown>;
  for (const [name, value] of Object.entries(GLOBALS)) patches.replace(scope, name, () => value);
  if (scope['navigator'] === undefined) patches.replace(scope, 'navigator', newNavigator);
  patches.replace(scope['navigator'] as { gpu?: object }, 'gpu', () => gpu);
  return () => {
    isIntercepting = false;
    patches.restore();
  };
}
