/**
 * Misuse that the ledger cannot see. Both runtimes turn such a request down before it reaches a
 * driver; here their answer becomes a finding, so that catching the error hides nothing.
 */
import type { CallContext, Objection } from '../../core/declaration.ts';
import type { FailureKind } from '../../core/findings.ts';
import type { ChipControls } from './api.ts';
import { ChipError } from './error.ts';
import { ChipBuffer } from './handles.ts';

type Call = CallContext<unknown[], ChipControls, undefined>;

function kindOf({ op, code }: ChipError): FailureKind | undefined {
  if (code === 'freed') return op === 'free' ? 'double-release' : 'use-after-release';
  if (code === 'bad-handle') return 'foreign-handle';
  if (code === 'in-use') return 'release-in-use';
  return code === 'out-of-range' || code === 'mailbox-busy' ? code : undefined;
}

function buffersIn(args: readonly unknown[]): ChipBuffer[] {
  return args
    .flatMap((arg) => (arg as { buffers?: unknown } | undefined)?.buffers ?? arg)
    .filter((arg) => arg instanceof ChipBuffer);
}

export function judge(call: Call, outcome: PromiseSettledResult<unknown>): Objection | undefined {
  // `loadError` returns its error.
  const error: unknown = outcome.status === 'rejected' ? outcome.reason : outcome.value;
  if (!(error instanceof ChipError)) return undefined;
  const kind = kindOf(error);
  if (kind === undefined) return undefined;
  const buffers = buffersIn(call.args);
  // The ledger has reported the use of a buffer that it saw freed.
  if (error.code === 'freed' && buffers.some((buffer) => !call.isLive(buffer))) return undefined;
  const names = [call.args[0], ...buffers].map((handle) => call.nameOf(handle)).join(', ');
  return { kind, message: `${names}: ${error.message}`, forward: outcome.status === 'fulfilled' };
}
