import { runInThisContext } from 'node:vm';
import { UsageError } from './errors.ts';

/**
 * Jest gives each test file copies of `process` and of Node's modules, so the kit would not see an
 * unhandled rejection there. A program that a Jest test starts has the variable, but not the copies.
 */
export function refuseJest(what: string): void {
  if (process.env['JEST_WORKER_ID'] === undefined) return;
  if (runInThisContext('process') === process) return;
  throw new UsageError(
    `${what} cannot run under Jest, which hides unhandled rejections and Node's own modules from ` +
      'the kit. Run this file with Vitest or `node --test`.',
  );
}
