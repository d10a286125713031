/** A sequence is data, so that it can be run on either side, cut down, and printed as code. */
import { mapFields } from '../../support/values.ts';

export interface ModelStep {
  /**
   * `api` and `new` go through the seam, `standIn` is a lever or a control, `method` is called on
   * an earlier result, `read` looks at one or at a member of the stand-in, and `value` and
   * `constant` only give their one argument a name.
   */
  readonly kind: 'api' | 'new' | 'standIn' | 'method' | 'read' | 'value' | 'constant';
  readonly name: string;
  readonly on?: Ref | undefined;
  /** Plain data, with a `Ref` wherever an earlier result goes. */
  readonly args: readonly unknown[];
  /** The next step follows in the same tick. */
  overlaps: boolean;
}

/** Stands for the result of an earlier step, or for a part of it. Each side fills in its own. */
export class Ref {
  readonly step: ModelStep;
  readonly path: readonly (string | number)[];
  readonly sign: number;
  readonly offset: number;

  constructor(step: ModelStep, path: readonly (string | number)[] = [], sign = 1, offset = 0) {
    this.step = step;
    this.path = path;
    this.sign = sign;
    this.offset = offset;
  }

  /** The arguments of the step that it comes from. */
  get args(): readonly unknown[] {
    return this.step.args;
  }

  /** A property or an element. */
  get(key: string | number): Ref {
    return new Ref(this.step, [...this.path, key]);
  }

  /** For a number that differs by side, as an address does. */
  plus(amount: number): Ref {
    return new Ref(this.step, this.path, this.sign, this.offset + amount);
  }

  negated(): Ref {
    return new Ref(this.step, this.path, -this.sign, -this.offset);
  }
}

/** Whether it goes through the seam. */
export function isCall({ kind }: ModelStep): boolean {
  return kind === 'api' || kind === 'new' || kind === 'method';
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

function refsIn(value: unknown): Ref[] {
  if (value instanceof Ref) return [value];
  if (Array.isArray(value)) return value.flatMap(refsIn);
  return isPlain(value) ? Object.values(value).flatMap(refsIn) : [];
}

/** The steps whose results it needs. */
export function sourcesOf(step: ModelStep): ModelStep[] {
  return refsIn([step.on, step.args]).map((ref) => ref.step);
}

/** The value with one side's results filled in. Its data is a copy, since a call may change it. */
export function resolve(value: unknown, results: ReadonlyMap<ModelStep, unknown>): unknown {
  if (value instanceof Ref) {
    let part = results.get(value.step);
    for (const key of value.path) part = (part as Record<string, unknown> | undefined)?.[key];
    const { sign, offset } = value;
    if (sign === 1 && offset === 0) return part;
    return typeof part === 'bigint'
      ? BigInt(sign) * part + BigInt(offset)
      : sign * Number(part) + offset;
  }
  if (Array.isArray(value)) return value.map((item) => resolve(item, results));
  if (ArrayBuffer.isView(value)) return copyOfView(value);
  return isPlain(value) ? mapFields(value, (item) => resolve(item, results)) : value;
}

/** Of just the view's bytes: a clone would bring all of a pooled `Buffer`'s along. */
export function copyOfView(view: ArrayBufferView): ArrayBufferView {
  if (view instanceof DataView) return structuredClone(view);
  return Buffer.isBuffer(view) ? Buffer.from(view) : (view as Uint8Array).slice();
}
