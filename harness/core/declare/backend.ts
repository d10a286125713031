/** Checks a declaration and turns it into the form that the seam runs on. */
import { noteBackend } from '../../settings/mode-matches.ts';
import { UsageError } from '../../support/errors.ts';
import { hashText } from '../../support/hash.ts';
import { checkChoice, checkFields, checkFunction, checkInteger } from '../../support/schema.ts';
import { listOf } from '../../support/text.ts';
import type { Leaves } from '../errors.ts';
import type { AnyFaults } from './binding-types.ts';
import type {
  BackendDeclaration,
  CallContext,
  FaultDeclaration,
  HandleDeclaration,
  HandleSelectors,
  OpDeclaration,
  Selector,
} from './declaration.ts';
import { meansThis, type OpKey, parseKey } from './op-keys.ts';

export type LooseContext = CallContext<unknown[], object, unknown>;
type LooseFaults = Record<string, unknown>;
type LooseOp = OpDeclaration<unknown[], unknown, LooseFaults, object, unknown>;
type LooseFault = FaultDeclaration<unknown[], unknown, object, unknown>;
type LooseDeclaration = Omit<BackendDeclaration<object, object, object, unknown>, 'ops'> & {
  readonly ops: Readonly<Record<string, LooseOp>>;
};

export interface HandlePlace {
  readonly selector: Selector<unknown[]>;
  readonly kind: string | undefined;
}

export interface CompiledFault {
  readonly name: string;
  readonly declared: LooseFault;
  readonly when: 'before' | 'after';
  readonly explored: boolean;
}

export interface Op extends OpKey {
  readonly name: string;
  readonly declared: LooseOp;
  /** Of its own and its backend's name. */
  readonly hash: number;
  readonly isMethod: boolean;
  /** Whether it declares a `callback`. */
  readonly callsBack: boolean;
  readonly opens: string | undefined;
  /** Whether what it opens is its receiver. */
  readonly opensThis: boolean;
  readonly uses: readonly HandlePlace[];
  readonly closes: readonly HandlePlace[];
  /** The declared faults, or the one that every operation has if it declares none. */
  readonly faults: readonly CompiledFault[];
}

export interface BackendPlan {
  readonly name: string;
  readonly declared: LooseDeclaration;
  readonly kinds: Readonly<Record<string, HandleDeclaration<object>>>;
  readonly ops: ReadonlyMap<string, Op>;
  readonly functions: readonly Op[];
  readonly methods: readonly Op[];
  /** The methods that a handle of this kind may have. */
  methodsOf(kind: string): readonly Op[];
  /** The methods that open their receiver. */
  readonly selfOpeners: readonly Op[];
  readonly hasEvents: boolean;
  readonly hasCleanups: boolean;
  /** An object with each function's name. A copy of it is quicker to fill than an empty one. */
  readonly blankApi: Record<string, unknown>;
}

const PLAN: unique symbol = Symbol.for('stuntrig.plan');
declare const TYPES: unique symbol;

/** A checked declaration, ready for `rig.use`. */
export interface Backend<Api, Faults = AnyFaults<Api>, Controls = object> {
  readonly name: string;
  readonly [TYPES]?: { api: Api; faults: Faults; controls: Controls };
}

/**
 * Declares a backend: its handles, its operations, their faults, a fake and a real side.
 * Leave the type arguments out to have fault names inferred as well; `Api` then comes from `real`.
 */
export function defineBackend<
  Api extends object,
  Faults = AnyFaults<Api>,
  Controls = object,
  State = undefined,
  Internals = unknown,
>(
  declaration: BackendDeclaration<Api, Faults, Controls, State, Internals>,
): Backend<Api, Faults, Controls> {
  const plan = compile(declaration as unknown as LooseDeclaration);
  if (plan.declared.real !== undefined) noteBackend(plan.name);
  return Object.freeze({ name: plan.name, [PLAN]: plan });
}

export function planOf(backend: unknown): BackendPlan {
  const plan = (backend as { [PLAN]?: BackendPlan } | undefined)?.[PLAN];
  if (plan === undefined) throw new UsageError('rig.use needs the result of defineBackend.');
  return plan;
}

/** What becomes of the handle that `op` opens or closes, if a fault fires at that time. */
export function leavesAfter(
  op: Pick<Op, 'opens' | 'closes'>,
  when: CompiledFault['when'],
): Leaves | undefined {
  if (op.closes.length > 0) return when === 'before' ? 'live' : 'released';
  return op.opens !== undefined && when === 'after' ? 'live' : undefined;
}

// prettier-ignore
const BACKEND_FIELDS = [
  'name', 'handles', 'ops', 'leftOut', 'state', 'review', 'routed', 'fake', 'shape', 'real',
];
const HANDLE_FIELDS = ['parent', 'closesWithParent', 'collected', 'events', 'stub', 'cleanup'];
const EVENT_FIELDS = ['always', 'ends', 'args', 'fire'];
// prettier-ignore
const OP_FIELDS = [
  'sync', 'opens', 'uses', 'closes', 'dependsOn', 'idempotent', 'forwards', 'failed',
  'failureLeaves', 'guard', 'observe', 'readOnly', 'word', 'touches', 'waits', 'fake', 'faults',
  'inOrder', 'consumes', 'strictAdds', 'callback', 'pacing', 'cancels', 'drains', 'cancelled',
  'site',
];
// prettier-ignore
const FAULT_FIELDS = [
  'error', 'returns', 'hangs', 'silent', 'effect', 'applies', 'when', 'leaves', 'explored',
  'fakeOnly', 'sameAs',
];

function compile(declared: LooseDeclaration): BackendPlan {
  checkFields('defineBackend', declared, BACKEND_FIELDS);
  const { name, handles: kinds = {} } = declared;
  if (typeof name !== 'string' || name === '') throw new UsageError('A backend needs a `name`.');
  checkFields(`${name}.ops`, declared.ops);
  for (const [kind, handle] of Object.entries(kinds)) {
    checkFields(`${name}.handles.${kind}`, handle, HANDLE_FIELDS);
    checkKind(`${name}.handles.${kind}.parent`, handle.parent, kinds);
    checkChoice(`${name}.handles.${kind}.stub`, handle.stub, ['object', 'integer']);
    checkChoice(`${name}.handles.${kind}.collected`, handle.collected, [true, false, 'wasteful']);
    checkFields(`${name}.handles.${kind}.events`, handle.events ?? {});
    for (const [event, it] of Object.entries(handle.events ?? {})) {
      const where = `${name}.handles.${kind}.events.${event}`;
      checkFields(where, it, EVENT_FIELDS);
      for (const field of ['args', 'fire'] as const) {
        if (it[field] !== undefined) checkFunction(`${where}.${field}`, it[field]);
      }
    }
  }
  const ops = Object.entries(declared.ops).map(([op, it]) => compileOp(name, op, it, kinds));
  for (const op of ops) checkPending(`${name}.ops.${op.name}`, op, Object.keys(declared.ops));
  checkSameAs(name, ops, kinds);
  if (declared.shape !== undefined) checkFunction(`${name}.shape`, declared.shape);
  checkChoice(`${name}.routed`, declared.routed, [true, false]);
  if (declared.routed && declared.fake === undefined) {
    throw new UsageError(`${name} is \`routed\`, so it needs a \`fake\` that makes the calls.`);
  }
  const wrapped = declared.routed ? [] : ops;
  const functions = wrapped.filter((op) => !op.isMethod);
  const methods = wrapped.filter((op) => op.isMethod);
  const isOn = (kind: string, op: Op): boolean =>
    op.methodOf === undefined
      ? !Object.hasOwn(declared.ops, `${kind}.${op.member}`)
      : op.methodOf === kind;
  const byKind = new Map(
    Object.keys(kinds).map((kind) => [kind, methods.filter((op) => isOn(kind, op))]),
  );
  return {
    name,
    declared,
    kinds,
    ops: new Map(ops.map((op) => [op.name, op])),
    functions,
    blankApi: Object.fromEntries([
      ...refusalsOf(declared),
      ...functions.map((op) => [op.path[0] ?? op.member, undefined] as const),
    ]),
    methods,
    methodsOf: (kind) => byKind.get(kind)!,
    selfOpeners: ops.filter((op) => op.opensThis),
    hasEvents: Object.values(kinds).some((kind) => kind.events !== undefined),
    hasCleanups: Object.values(kinds).some((kind) => kind.cleanup !== undefined),
  };
}

function checkSameAs(backend: string, ops: readonly Op[], kinds: BackendPlan['kinds']): void {
  const names = [
    ...ops.flatMap((op) => op.faults.map((fault) => `${op.name}:${fault.name}`)),
    ...Object.entries(kinds).flatMap(([kind, { events = {} }]) =>
      Object.keys(events).map((event) => `${kind}:emits ${event}`),
    ),
  ];
  for (const op of ops) {
    for (const { name, declared } of op.faults) {
      if (declared.sameAs === undefined || names.includes(declared.sameAs)) continue;
      throw new UsageError(
        `${backend}.ops.${op.name}.faults.${name}.sameAs is ${JSON.stringify(declared.sameAs)}, ` +
          'which is no `op:fault` of this backend.',
      );
    }
  }
}

function checkPending(where: string, { declared, closes }: Op, names: readonly string[]): void {
  for (const field of ['cancels', 'drains'] as const) {
    const given = declared[field] ?? false;
    if (given === false) continue;
    if (closes.length === 0)
      throw new UsageError(`${where} has \`${field}\`, so it needs \`closes\`.`);
    if (given === true) continue;
    if (!Array.isArray(given))
      throw new UsageError(`${where}.${field} must be true or a list of operations.`);
    for (const op of given as string[]) checkChoice(`${where}.${field}`, op, names);
  }
}

function compileOp(
  backend: string,
  name: string,
  declared: LooseOp,
  kinds: BackendPlan['kinds'],
): Op {
  const where = `${backend}.ops.${name}`;
  checkFields(where, declared, OP_FIELDS);
  checkChoice(`${where}.failureLeaves`, declared.failureLeaves, ['live', 'released']);
  checkChoice(`${where}.pacing`, declared.pacing, ['call', 'answer', 'none', 'split']);
  const { callback = false } = declared;
  const callsBack = callback !== false;
  if (typeof callback !== 'boolean') checkInteger(`${where}.callback`, callback, 0);
  if (callsBack && (declared.pacing === 'call' || declared.pacing === 'split')) {
    throw new UsageError(`${where} has a \`callback\`, so only its answer can wait for a turn.`);
  }
  const opens = typeof declared.opens === 'object' ? declared.opens.kind : declared.opens;
  const from = typeof declared.opens === 'object' ? declared.opens.from : undefined;
  if (typeof declared.opens === 'object' && from !== 'this' && typeof from !== 'function') {
    throw new UsageError(`${where}.opens.from must be 'this' or a function.`);
  }
  const opensThis = from !== undefined && meansThis(from);

  const uses = placesOf(`${where}.uses`, declared.uses, kinds);
  const closes = placesOf(`${where}.closes`, declared.closes, kinds);
  const namesReceiver = [...uses, ...closes].some((place) => place.selector === 'this');
  const { path, member, ...key } = parseKey(name, Object.keys(kinds), namesReceiver || opensThis);
  const methodOf = key.methodOf ?? (opensThis ? opens : undefined);
  checkKind(`${where}.opens`, opens, kinds);
  checkKind(where, methodOf, kinds);
  if (methodOf !== undefined && !namesReceiver) uses.unshift({ selector: 'this', kind: methodOf });
  const parent = opens === undefined ? undefined : kinds[opens]?.parent;
  if (parent !== undefined && uses.length === 0) {
    throw new UsageError(`${where} opens a ${opens}, so \`uses\` must say where its ${parent} is.`);
  }

  const shape = { opens, closes };
  const named = Object.entries(declared.faults ?? {});
  const faults = (named.length > 0 ? named : [['failed', { explored: false }] as const]).map(
    ([fault, it]) =>
      compileFault(`${where}.faults.${fault}`, fault, it, shape, declared.sync && !callsBack),
  );
  const isMethod = namesReceiver || methodOf !== undefined;
  const sync = declared.sync ?? (callsBack || undefined);
  return {
    name,
    declared: withEvery(OP_FIELDS, sync ? { ...declared, sync } : declared),
    hash: hashText(where),
    member,
    path,
    opensThis,
    isMethod,
    callsBack,
    methodOf,
    uses,
    faults,
    ...shape,
  };
}

/** Each call reads a dozen fields, which V8 finds far sooner if all declarations have one shape. */
function withEvery<T extends object>(fields: readonly string[], declared: T): T {
  return Object.fromEntries(fields.map((field) => [field, Reflect.get(declared, field)])) as T;
}

function compileFault(
  where: string,
  name: string,
  declared: LooseFault,
  op: Pick<Op, 'opens' | 'closes'>,
  sync = false,
): CompiledFault {
  checkFields(where, declared, FAULT_FIELDS);
  checkChoice(`${where}.when`, declared.when, ['before', 'after']);
  checkChoice(`${where}.leaves`, declared.leaves, ['live', 'released']);
  const { hangs = false, silent = false, leaves } = declared;
  if (hangs && sync) throw new UsageError(`${where}: a sync call cannot hang.`);
  const releases = op.closes.length > 0;
  const takesEffect = releases
    ? leaves === 'released' || (leaves === undefined && !hangs && !silent)
    : leaves === 'live' && op.opens !== undefined;
  const when = declared.when ?? (takesEffect ? 'after' : 'before');
  if (leaves !== undefined && leaves !== leavesAfter(op, when) && (releases || takesEffect)) {
    throw new UsageError(`${where}: \`leaves: '${leaves}'\` contradicts \`when: '${when}'\`.`);
  }
  const survivable = !hangs && (silent || leavesAfter(op, when) !== 'live');
  return { name, declared, when, explored: declared.explored ?? survivable };
}

function placesOf(
  where: string,
  selectors: HandleSelectors<unknown[]> | undefined,
  kinds: BackendPlan['kinds'],
  kind?: string,
): HandlePlace[] {
  if (selectors === undefined) return [];
  if (Array.isArray(selectors)) {
    return (selectors as Selector<unknown[]>[]).flatMap((it) => placesOf(where, it, kinds, kind));
  }
  if (typeof selectors === 'object' && selectors !== null) {
    return Object.entries(selectors).flatMap(([key, it]) => {
      checkKind(where, key, kinds);
      return placesOf(where, it, kinds, key);
    });
  }
  const isPosition = typeof selectors === 'number' && Number.isInteger(selectors) && selectors >= 0;
  if (isPosition || selectors === 'this' || typeof selectors === 'function') {
    return [{ selector: selectors, kind }];
  }
  throw new UsageError(`${where} must be an argument's position, 'this' or a function.`);
}

function checkKind(where: string, kind: string | undefined, kinds: BackendPlan['kinds']): void {
  if (kind === undefined || Object.hasOwn(kinds, kind)) return;
  throw new UsageError(
    `${where} names the handle kind "${kind}", but \`handles\` has ${listOf(Object.keys(kinds))}.`,
  );
}

function refusalsOf({ name, leftOut = {} }: LooseDeclaration): (readonly [string, () => never])[] {
  checkFields(`${name}.leftOut`, leftOut);
  return Object.entries(leftOut).map(([member, advice]) => [
    member,
    (): never => {
      throw new UsageError(`The ${name} backend has no ${member}. ${advice}`);
    },
  ]);
}
