import { Limit } from './codes.ts';

/** In the order of the statuses, from -1 down. The last two arise only in the parent. */
const MEANINGS = {
  'bad-device': 'there is no such device among those that this test may use',
  'already-initialized': 'the worker is initialized already',
  finalized: 'a finalized worker cannot be initialized',
  'not-initialized': 'the worker is not initialized',
  'table-full': `all ${Limit.slots} slots are taken`,
  duplicate: 'a callable has that id already',
  'run-outstanding': 'a run is outstanding',
  'unknown-callable': 'no callable has that id',
  'bad-callable': 'the callable cannot be loaded',
  'bad-argument':
    "the request does not fit the state word or the callable's parameters, or is for 0",
  'too-large': 'it is larger than the limit',
  'out-of-memory': 'the device is out of memory',
  'bad-handle': "the buffer or run is not this worker's",
  freed: 'the buffer was freed, or lost in a reset',
  'out-of-range': 'it reaches past the end of a buffer',
  'in-use': 'a run still uses the buffer, or the child still uses its mailbox',
  'run-failed': 'the run failed',
  poisoned: 'an earlier run failed, and there has been no reset since',
  device: 'the driver reported an error',
  'child-died': 'the child exited',
  'mailbox-busy': 'the child has not answered the last request',
} as const;

export type ChipErrorCode = keyof typeof MEANINGS;

const CODES = Object.keys(MEANINGS) as ChipErrorCode[];

export function codeOf(status: number): ChipErrorCode {
  return CODES[-status - 1] ?? 'device';
}

/** A call on the chips API failed. Tell errors apart by `code`, never by their text. */
export class ChipError extends Error {
  override readonly name = 'ChipError';
  readonly op: string;
  readonly code: ChipErrorCode;

  constructor(op: string, code: ChipErrorCode, detail?: string, options?: ErrorOptions) {
    super(`${op} failed (${code}): ${detail || MEANINGS[code]}`, options);
    this.op = op;
    this.code = code;
  }

  /** Whether the device is at fault, and not the caller: the worker needs a reset or retiring. */
  get isDeviceError(): boolean {
    return this.code === 'device' || this.code === 'run-failed' || this.code === 'poisoned';
  }
}
