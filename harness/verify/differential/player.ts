/** Runs steps on one side, and notes what each did. */
import { inspect, types } from 'node:util';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import { type FailureKind, FakeOnly, Misuse, RigFailure } from '../../core/errors.ts';
import type { Handle } from '../../core/ledger/handles.ts';
import type { Seam } from '../../core/seam/seam.ts';
import type { Mode } from '../../core/settings.ts';
import { PlainRig } from '../../create-rig.ts';
import { isError, UsageError } from '../../support/errors.ts';
import { settlesWithin } from '../../support/real-time.ts';
import { isObject, mapFields, ownPromise } from '../../support/values.ts';
import type { AnyModel, StepOutcome } from './model.ts';
import { copyOfView, isCall, isPlain, type ModelStep, resolve, sourcesOf } from './step.ts';

export const PENDING: StepOutcome = { status: 'pending' };
const DEPTH_LIMIT = 12;

/** What a side had done once it went idle after a step. */
export interface Moment {
  /** The steps that ended since the moment before. */
  readonly ended: ReadonlyMap<ModelStep, StepOutcome>;
  readonly findings: readonly FailureKind[];
}

export class Player {
  /** Of the steps that succeeded. */
  readonly results = new Map<ModelStep, unknown>();
  /** The steps that gave a promise. */
  readonly promises = new Map<ModelStep, Promise<void>>();
  readonly handles = new Map<ModelStep, Handle>();
  /** Why this side cannot go on, if a step is one that only the fake can serve. */
  fakeOnly: string | undefined;
  readonly #model: AnyModel;
  readonly #rig: PlainRig;
  readonly #standIn: Record<string, unknown>;
  readonly #seam: Seam;
  readonly #due: Promise<void>[] = [];
  #ended = new Map<ModelStep, StepOutcome>();
  #findingsSeen = 0;
  #mistake: { error: unknown } | undefined;

  private constructor(model: AnyModel, rig: PlainRig, standIn: object) {
    this.#model = model;
    this.#rig = rig;
    this.#standIn = standIn as Record<string, unknown>;
    this.#seam = rig.seams[0]!;
  }

  /** `label` names the sequence in the report of a crash. */
  static async open(model: AnyModel, mode: Mode, label: string): Promise<Player> {
    const rig = new PlainRig({ mode, test: label });
    try {
      return new Player(model, rig, await rig.use(model.backend));
    } catch (error) {
      await rig.close().catch(() => {});
      throw error;
    }
  }

  get description(): string | undefined {
    return this.#seam.parts?.description;
  }

  /** Whether going idle would change anything. */
  get hasEvents(): boolean {
    return this.#seam.side.events().length > 0;
  }

  canRun(step: ModelStep): boolean {
    return sourcesOf(step).every((source) => this.results.has(source));
  }

  start(step: ModelStep): void {
    const calls = this.#seam.records.length;
    let result: unknown;
    try {
      result = this.#invoke(step);
    } catch (error) {
      return this.#threw(step, error);
    }
    result = ownPromise(result);
    if (!(result instanceof Promise)) return this.#returned(step, result);
    const ending = result.then(
      (value) => this.#returned(step, value),
      (error: unknown) => this.#threw(step, error),
    );
    this.promises.set(step, ending);
    if (!this.#mayNeverEnd(this.#seam.records[calls])) this.#due.push(ending);
  }

  #mayNeverEnd(call: CallRecord | undefined): boolean {
    if (call === undefined) return false;
    const { declared, faults } = this.#seam.plan.ops.get(call.op)!;
    if (declared.waits && !this.#model.awaitsAll) return true;
    return faults.some((it) => it.name === call.fault && it.declared.hangs);
  }

  /** Waits for those steps and all that must end by themselves, and then for the rig to go idle. */
  async settle(awaited: Iterable<ModelStep>, limitMs: number): Promise<Moment> {
    const endings = [...awaited].flatMap((step) => this.promises.get(step) ?? []);
    await settlesWithin(
      Promise.all([...endings, ...this.#due.splice(0)]).then(() => this.#rig.idle()),
      limitMs,
    );
    if (this.#mistake) throw this.#mistake.error;
    const ended = this.#ended;
    this.#ended = new Map();
    return { ended, findings: this.#newFindings() };
  }

  /** Resolves to what closing found, such as leaks. */
  async close(): Promise<readonly FailureKind[]> {
    await this.#rig.close().catch((error: unknown) => {
      if (!(error instanceof RigFailure)) throw error;
    });
    return this.#newFindings();
  }

  #newFindings(): FailureKind[] {
    const fresh = this.#rig.state.ledger.findings.slice(this.#findingsSeen);
    this.#findingsSeen += fresh.length;
    return fresh.map((finding) => finding.kind).toSorted();
  }

  #invoke({ kind, name, on, args: written }: ModelStep): unknown {
    if (kind === 'constant') return written[0];
    if (kind === 'read') return on ? resolve(on, this.results) : this.#standIn[name];
    const args = resolve(written, this.results) as unknown[];
    if (kind === 'value') return args[0];
    const named = kind === 'standIn' ? this.#standIn : this.#seam.api;
    const owner = on ? resolve(on, this.results) : named;
    const member = (owner as Record<string, unknown>)[name] as new () => unknown;
    if (typeof member !== 'function' && !on) {
      const error = new UsageError(`The model calls ${kind}.${name}, which is no function.`);
      throw (this.#mistake ??= { error }).error;
    }
    return kind === 'new' ? Reflect.construct(member, args) : Reflect.apply(member, owner, args);
  }

  #returned(step: ModelStep, result: unknown): void {
    this.results.set(step, result);
    const handle = this.#handleIn(step, result);
    if (handle) this.handles.set(step, handle);
    const view = this.#model.views?.[step.name];
    this.#note(step, 'returned', () => {
      if (!isCall(step) && step.kind !== 'standIn' && !step.on) return undefined;
      return view ? view(result as never, this.#standIn as never) : (handle?.name ?? result);
    });
  }

  #threw(step: ModelStep, error: unknown): void {
    if (error instanceof FakeOnly) this.fakeOnly ??= error.message.replace(/^.*? mode: /, '');
    this.#note(step, 'threw', () => {
      if (error instanceof Misuse) return { name: error.name, kind: error.kind };
      return (this.#model.viewError ?? nameAndCode)(error);
    });
  }

  #note(step: ModelStep, status: 'returned' | 'threw', view: () => unknown): void {
    try {
      this.#ended.set(step, { status, value: this.#copy(view(), 0) });
    } catch (cause) {
      const message = `The model's view of ${step.name} threw ${inspect(cause, { depth: 0 })}`;
      this.#mistake ??= { error: new UsageError(message, { cause }) };
    }
  }

  #handleIn(step: ModelStep, result: unknown): Handle | undefined {
    if (!isCall(step)) return undefined;
    const { plan, table } = this.#seam;
    if (isObject(result)) return table.find(result);
    const opens = [...plan.ops.values()].find((op) => op.member === step.name && op.opens)?.opens;
    return opens === undefined ? undefined : table.find(result, opens);
  }

  /** A copy of the value as it is now, with names for handles and for what is not data. */
  #copy(value: unknown, depth: number): unknown {
    if (!isObject(value)) return value;
    const copy = (item: unknown): unknown => this.#copy(item, depth + 1);
    const name = this.#seam.table.nameOfObject(value);
    if (name !== undefined) return name;
    if (depth >= DEPTH_LIMIT) return '[too deep]';
    if (ArrayBuffer.isView(value)) return copyOfView(value);
    if (types.isAnyArrayBuffer(value)) return value.slice(0);
    if (Array.isArray(value)) return value.map(copy);
    if (value instanceof Map) return new Map([...value].map(([key, it]) => [copy(key), copy(it)]));
    if (value instanceof Set) return new Set([...value].map(copy));
    if (isError(value)) return copy((this.#model.viewError ?? nameAndCode)(value));
    if (typeof value === 'function') return '[Function]';
    // The two sides are free to use classes of their own.
    return isPlain(value) || Object.keys(value).length > 0 ? mapFields(value, copy) : '[Object]';
  }
}

/** Messages are for people, and two implementations seldom word them alike. */
function nameAndCode(error: unknown): unknown {
  if (!isObject(error)) return error;
  const { name, code } = error as { name?: unknown; code?: unknown };
  return code === undefined ? { name } : { name, code };
}
