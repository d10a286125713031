/** What one call requires, as words for the model to judge. */
import { peerFor, sizeOf } from '../arguments.ts';
import { CHECK } from '../codes.ts';
import type { Kind } from '../interfaces.ts';
import type { GpuPeer } from '../peer.ts';
import { type LimitName, LIMIT_NAMES } from './limits.ts';

const LIMIT_INDEX = new Map(LIMIT_NAMES.map((name, index) => [name, index]));
const TO_THE_END = -1;

/** The texts of the rules that have been broken. The model knows each by its position. */
export const RULE_TEXTS: string[] = [];

export class Checks {
  readonly words: number[] = [];
  /** The receiver of the call. */
  readonly self: GpuPeer;

  constructor(self: GpuPeer) {
    this.self = self;
  }

  /** The object is valid, of this device, and has that usage. A submit will need it too. */
  use(value: unknown, kind: Kind, usage = 0): GpuPeer {
    return this.usePeer(peerFor(this.self, value, kind), usage);
  }

  usePeer(peer: GpuPeer, usage = 0): GpuPeer {
    this.words.push(CHECK.use, peer.id, usage, 0, 0);
    return peer;
  }

  /** The same for a range of a buffer, which starts at a multiple of `unit`. */
  range(value: unknown, usage: number, offset: unknown, size: unknown, unit = 4): GpuPeer {
    const buffer = this.use(value, 'buffer', usage);
    const extent = [sizeOf('offset', offset, 0), sizeOf('size', size, TO_THE_END)];
    this.words.push(CHECK.range, buffer.id, ...extent, unit);
    return buffer;
  }

  atMost(limit: LimitName, value: number): void {
    this.words.push(CHECK.limit, LIMIT_INDEX.get(limit)!, value, 0, 0);
  }

  aligned(limit: LimitName, offset: number, buffer: GpuPeer): void {
    this.words.push(CHECK.aligned, LIMIT_INDEX.get(limit)!, offset, buffer.id, 0);
  }

  /** `text` says what is wrong if it does not hold, and is a constant. */
  holds(isTrue: boolean, text: string): void {
    if (isTrue) return;
    if (!RULE_TEXTS.includes(text)) RULE_TEXTS.push(text);
    this.words.push(CHECK.broken, RULE_TEXTS.indexOf(text), 0, 0, 0);
  }
}
