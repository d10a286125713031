/**
 * A replay token: its version, as in `v2.`, and then base64url of unsigned LEB128 numbers and bytes.
 * docs/learning/replay.md has the layout. Whatever a released version wrote must go on decoding.
 */
import type { Allowance } from '../../core/rules.ts';
import { UsageError } from '../../support/errors.ts';
import { hashText, mix } from '../../support/hash.ts';
import { DEFAULT_BOUNDS, type RunBounds } from '../run/bounds.ts';

const CHECKSUM_BYTES = 3;
const FLAGS = { timersLast: 1, leftoversFail: 2, strict: 4, allFaults: 8, limits: 16, allow: 32 };
/** In version 2, these follow the other options if any of them is not as here. */
const LIMITS = { polls: 3, overtakes: 8, chainOvertakes: 2, slowCalls: 1 };
const LIMIT_NAMES = Object.keys(LIMITS) as (keyof typeof LIMITS)[];

export interface Token {
  readonly bounds: RunBounds;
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
  bounds: RunBounds,
  choices: readonly number[],
  prints: readonly number[],
): Token {
  return {
    bounds,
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

export function encodeToken({ bounds, choices, prints, digest }: Token): string {
  const hasLimits = bounds.version > 1 && LIMIT_NAMES.some((name) => bounds[name] !== LIMITS[name]);
  const allow = bounds.version > 1 ? bounds.allow : [];
  const flags =
    (bounds.timers === 'last' ? FLAGS.timersLast : 0) |
    (bounds.leftoverTimers === 'fail' ? FLAGS.leftoversFail : 0) |
    (bounds.strict ? FLAGS.strict : 0) |
    (bounds.faultSet === 'all' ? FLAGS.allFaults : 0) |
    (hasLimits ? FLAGS.limits : 0) |
    (allow.length > 0 ? FLAGS.allow : 0);
  const bound = bounds.preemptions === Infinity ? 0 : bounds.preemptions + 1;
  const numbers = [flags, bounds.faults, bounds.pairs, bound, bounds.maxSteps, digest];
  if (hasLimits) numbers.push(...LIMIT_NAMES.map((name) => bounds[name]));
  if (allow.length > 0) numbers.push(allow.length);
  const packed = packZeros(choices);
  const body = [
    ...numbers.flatMap(toLeb128),
    ...allow.flatMap(({ kind, handle, op }) => [kind, handle, op].flatMap(packText)),
    ...[packed.length, ...packed].flatMap(toLeb128),
    ...packRepeats(prints),
  ];
  return `v${bounds.version}.${Buffer.from([...checksumOf(body), ...body]).toString('base64url')}`;
}

export function decodeToken(given: unknown): Token {
  if (typeof given !== 'string') throw damaged('it is not a string');
  // Terminals wrap long lines, and people copy the quotes or the variable's name along.
  const text = given
    .replaceAll(/\s/g, '')
    .replace(/^STUNTRIG_REPLAY=/, '')
    .replace(/^(["'`])(.*)\1$/, '$2');
  const [, version, payload] = /^v(\d+)\.(.*)$/.exec(text) ?? [];
  if (payload === undefined) throw damaged(`it should begin with "v${DEFAULT_BOUNDS.version}."`);
  if (version !== '1' && version !== '2') {
    throw new TokenError(
      'version',
      `The replay token has format version ${version}, and this stuntrig reads versions 1 and 2. ` +
        'Use the release that made it, or search again for a new token.',
    );
  }
  const bytes = Buffer.from(payload, 'base64url');
  const body = [...bytes.subarray(CHECKSUM_BYTES)];
  const intact = bytes.subarray(0, CHECKSUM_BYTES).equals(Buffer.from(checksumOf(body)));
  if (!intact || bytes.toString('base64url') !== payload) {
    throw damaged('its checksum does not match, so it was cut short or mistyped');
  }
  return parseBody(body, version === '1' ? 1 : 2);
}

function parseBody(body: readonly number[], version: RunBounds['version']): Token {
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
  const limits = { ...LIMITS, ...(version === 1 && { slowCalls: 0 }) };
  if (flags & FLAGS.limits) for (const name of LIMIT_NAMES) limits[name] = next();
  const text = (): string | undefined => {
    const length = next();
    return length === 0 ? undefined : Buffer.from(body.slice(at, (at += length - 1))).toString();
  };
  const allow: Allowance[] = [];
  for (let left = flags & FLAGS.allow ? next() : 0; left > 0; left--) {
    allow.push({ kind: text() ?? '', handle: text(), op: text() });
  }
  const choices: number[] = [];
  for (let left = next(); left > 0; left--) {
    const value = next();
    if (value % 2 === 1) choices.push((value + 1) / 2);
    else for (let zeros = 0; zeros <= Math.min(value / 2, LONGEST_RUN); zeros++) choices.push(0);
  }
  const bounds: RunBounds = {
    version,
    ...limits,
    strict: (flags & FLAGS.strict) !== 0,
    faultSet: flags & FLAGS.allFaults ? 'all' : 'default',
    allow,
    faults,
    pairs,
    maxSteps,
    timers: flags & FLAGS.timersLast ? 'last' : 'race',
    leftoverTimers: flags & FLAGS.leftoversFail ? 'fail' : 'ignore',
    preemptions: bound === 0 ? Infinity : bound - 1,
  };
  return { bounds, choices, digest, prints: unpackRepeats(body.slice(at)) };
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

/** Its length plus 1 and then its UTF-8, or 0 for none. */
function packText(text: string | undefined): number[] {
  return text === undefined
    ? [0]
    : [...toLeb128(Buffer.byteLength(text) + 1), ...Buffer.from(text)];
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

/** A token is replayed under its own options, but what the search now allows is allowed too. */
export function allowing(token: Token, allow: readonly Allowance[]): Token {
  const all = [...token.bounds.allow, ...allow];
  const byText = new Map(all.map((it) => [JSON.stringify([it.kind, it.handle, it.op]), it]));
  return { ...token, bounds: { ...token.bounds, allow: [...byText.values()] } };
}
