/**
 * Misuse that the ledger cannot see. Both runtimes turn such a request down before it reaches a
 * driver; here their answer becomes a finding, so that catching the error hides nothing.
 */
import type { FailureKind, Objection } from '../../backend.ts';
import type { ChipCall } from './directory.ts';
import { ChipError } from './error.ts';
import { ChipBuffer } from './handles.ts';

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

export function judge(
  call: ChipCall,
  outcome: PromiseSettledResult<unknown>,
): Objection | undefined {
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

export function noteFailure(call: ChipCall): void {
  call.internals.forgotten?.failed(call.nameOf(call.args[0]), call.evidence('failed'));
}

/** As `judge`, for a call on a worker's buffers, which a strict rig also follows. */
export function following(
  effect: 'allocates' | 'copies' | 'runs' | 'frees' | 'empties',
): typeof judge {
  return (call, outcome) => {
    const { forgotten } = call.internals;
    if (forgotten === undefined) return judge(call, outcome);
    if (outcome.status === 'rejected') {
      noteFailure(call);
      return judge(call, outcome);
    }
    const chip = call.nameOf(call.args[0]);
    if (effect === 'empties') return forgotten.emptied(chip);
    if (effect === 'allocates') {
      const sizeBytes = call.args[1] as number;
      forgotten.allocated(chip, call.nameOf(outcome.value), sizeBytes, call.evidence('allocated'));
    }
    for (const buffer of buffersIn(call.args)) {
      if (effect === 'frees') forgotten.freed(call.nameOf(buffer));
      else forgotten.used(call.nameOf(buffer), effect === 'runs');
    }
    return undefined;
  };
}
