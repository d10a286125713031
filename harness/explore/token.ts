/**
 * A replay token: `v1.` and then base64url of unsigned LEB128 numbers and bytes.
 * docs/replay.md has the layout. Whatever a released version wrote must go on decoding.
 */
import { UsageError } from '../core/errors.ts';
import { hashText, mix } from '../core/hash.ts';
import type { Rules } from './options.ts';

const VERSION = 1;
const CHECKSUM_BYTES = 3;

export interface Token {
  readonly rules: Rules;
  /** Each choice as its distance from the usual one. Those after the end are 0. */
  readonly choices: readonly number[];
  /** The low byte of each step's fingerprint, from the scenario's start. */
  readonly prints: readonly number[];
  /** A hash of the whole fingerprints, for the change that one byte misses. */
  readonly digest: number;
}

/** The token cannot be replayed: it is `damaged`, of another `version`, or `outdated` by the code. */
export class TokenError extends UsageError {
  override readonly name = 'TokenError';
  readonly reason: 'damaged' | 'version' | 'outdated';

  constructor(reason: TokenError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function tokenFor(
  rules: Rules,
  choices: readonly number[],
  prints: readonly number[],
): Token {
  return {
    rules,
    choices: choices.slice(0, choices.findLastIndex((choice) => choice !== 0) + 1),
    prints: prints.map((print) => print & 0xff),
    digest: digestOf(prints),
  };
}

/** Where a run with these fingerprints left the token's: an index, `-1` if unknown, or nowhere. */
export function divergence(token: Token, prints: readonly number[]): number | undefined {
  const at = token.prints.findIndex((byte, index) => byte !== ((prints[index] ?? ~byte) & 0xff));
  if (at >= 0) return at;
  return digestOf(prints.slice(0, token.prints.length)) === token.digest ? undefined : -1;
}

function digestOf(prints: readonly number[]): number {
  return prints.reduce((digest, print) => mix(digest, print), 0) & 0x3fff;
}

export function encodeToken({ rules, choices, prints, digest }: Token): string {
  const flags = Number(rules.timers === 'last') + 2 * Number(rules.leftoverTimers === 'fail');
  const bound = rules.preemptions === Infinity ? 0 : rules.preemptions + 1;
  const numbers = [flags, rules.faults, rules.pairs, bound, rules.maxSteps, digest];
  const packed = packZeros(choices);
  const body = [
    ...[...numbers, packed.length, ...packed].flatMap(toLeb128),
    ...packRepeats(prints),
  ];
  return `v${VERSION}.${Buffer.from([...checksumOf(body), ...body]).toString('base64url')}`;
}

export function decodeToken(given: unknown): Token {
  if (typeof given !== 'string') throw damaged('it is not a string');
  // Terminals wrap long lines, and people copy the quotes or the variable's name along.
  const text = given
    .replaceAll(/\s/g, '')
    .replace(/^STUNTRIG_REPLAY=/, '')
    .replace(/^(["'`])(.*)\1$/, '$2');
  const [, version, payload] = /^v(\d+)\.(.*)$/.exec(text) ?? [];
  if (payload === undefined) throw damaged(`it should begin with "v${VERSION}."`);
  if (Number(version) !== VERSION) {
    throw new TokenError(
      'version',
      `The replay token has format version ${version}, and this stuntrig reads version ${VERSION}. ` +
        'Use the release that made it, or search again for a new token.',
    );
  }
  const bytes = Buffer.from(payload, 'base64url');
  const body = [...bytes.subarray(CHECKSUM_BYTES)];
  const intact = bytes.subarray(0, CHECKSUM_BYTES).equals(Buffer.from(checksumOf(body)));
  if (!intact || bytes.toString('base64url') !== payload) {
    throw damaged('its checksum does not match, so it was cut short or mistyped');
  }
  return parseBody(body);
}

function parseBody(body: readonly number[]): Token {
  let at = 0;
  const next = (): number => {
    for (let value = 0, scale = 1; at < body.length; scale *= 128) {
      const byte = body[at++]!;
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
    throw damaged('it ends too early');
  };
  const [flags, faults, pairs, bound, maxSteps, digest] = [
    next(),
    next(),
    next(),
    next(),
    next(),
    next(),
  ];
  const choices: number[] = [];
  for (let left = next(); left > 0; left--) {
    const value = next();
    if (value % 2 === 1) choices.push((value + 1) / 2);
    else for (let zeros = 0; zeros <= Math.min(value / 2, LONGEST_RUN); zeros++) choices.push(0);
  }
  const rules: Rules = {
    faults,
    pairs,
    maxSteps,
    timers: flags & 1 ? 'last' : 'race',
    leftoverTimers: flags & 2 ? 'fail' : 'ignore',
    preemptions: bound === 0 ? Infinity : bound - 1,
  };
  return { rules, choices, digest, prints: unpackRepeats(body.slice(at)) };
}

const LONGEST_RUN = 63;

/** An odd number 2c−1 is the choice c; an even number 2z is z+1 zeros. */
function packZeros(choices: readonly number[]): number[] {
  const packed: number[] = [];
  for (const choice of choices) {
    const last = packed.at(-1) ?? 1;
    if (choice > 0) packed.push(2 * choice - 1);
    else if (last % 2 === 0 && last < 2 * LONGEST_RUN) packed[packed.length - 1] = last + 2;
    else packed.push(0);
  }
  return packed;
}

/** Two equal bytes are followed by the number of further repeats. */
function packRepeats(bytes: readonly number[]): number[] {
  const packed: number[] = [];
  for (let at = 0; at < bytes.length;) {
    const byte = bytes[at]!;
    let length = 1;
    while (bytes[at + length] === byte && length < 2 + 0xff) length++;
    packed.push(...(length === 1 ? [byte] : [byte, byte, length - 2]));
    at += length;
  }
  return packed;
}

function unpackRepeats(packed: readonly number[]): number[] {
  const bytes: number[] = [];
  for (let at = 0; at < packed.length;) {
    const repeats = packed[at + 1] === packed[at];
    bytes.push(...Array<number>(repeats ? 2 + (packed[at + 2] ?? 0) : 1).fill(packed[at]!));
    at += repeats ? 3 : 1;
  }
  return bytes;
}

function toLeb128(value: number): number[] {
  return value < 128 ? [value] : [128 + (value % 128), ...toLeb128(Math.floor(value / 128))];
}

function checksumOf(body: readonly number[]): number[] {
  const hash = hashText(Buffer.from(body).toString('latin1'));
  return Array.from({ length: CHECKSUM_BYTES }, (_, index) => (hash >>> (8 * index)) & 0xff);
}

function damaged(why: string): TokenError {
  return new TokenError('damaged', `The replay token is damaged: ${why}. Copy it again, whole.`);
}
