/** Checks a declaration and turns it into the form that the seam runs on. */
import type {
  AnyFaults,
  BackendDeclaration,
  CallContext,
  FaultDeclaration,
  HandleDeclaration,
  HandleSelectors,
  Leaves,
  OpDeclaration,
  Selector,
} from './declaration.ts';
import { UsageError } from './errors.ts';
import { hashText } from './hash.ts';
import { checkChoice, checkFields, listOf } from './usage.ts';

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

export interface Fault {
  readonly name: string;
  readonly declared: LooseFault;
  readonly when: 'before' | 'after';
  readonly explored: boolean;
}

export interface Op {
  readonly name: string;
  readonly declared: LooseOp;
  /** Of its own and its backend's name. */
  readonly hash: number;
  /** The property that holds the function. */
  readonly member: string;
  readonly isMethod: boolean;
  /** The only kind of handle that has this method, if its name says so. */
  readonly methodOf: string | undefined;
  readonly opens: string | undefined;
  readonly uses: readonly HandlePlace[];
  readonly closes: readonly HandlePlace[];
  /** The declared faults, or the one that every operation has if it declares none. */
  readonly faults: readonly Fault[];
}

export interface Plan {
  readonly name: string;
  readonly declared: LooseDeclaration;
  readonly kinds: Readonly<Record<string, HandleDeclaration<object>>>;
  readonly ops: ReadonlyMap<string, Op>;
  readonly functions: readonly Op[];
  readonly methods: readonly Op[];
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
>(declaration: BackendDeclaration<Api, Faults, Controls, State>): Backend<Api, Faults, Controls> {
  const plan = compile(declaration as unknown as LooseDeclaration);
  return Object.freeze({ name: plan.name, [PLAN]: plan });
}

export function planOf(backend: unknown): Plan {
  const plan = (backend as { [PLAN]?: Plan } | undefined)?.[PLAN];
  if (plan === undefined) throw new UsageError('rig.use needs the result of defineBackend.');
  return plan;
}

/** What becomes of the handle that `op` opens or closes, if a fault fires at that time. */
export function leavesAfter(
  op: Pick<Op, 'opens' | 'closes'>,
  when: Fault['when'],
): Leaves | undefined {
  if (op.closes.length > 0) return when === 'before' ? 'live' : 'released';
  return op.opens !== undefined && when === 'after' ? 'live' : undefined;
}

const BACKEND_FIELDS = ['name', 'handles', 'ops', 'state', 'fake', 'real'];
const HANDLE_FIELDS = ['parent', 'closesWithParent', 'stub', 'cleanup'];
// prettier-ignore
const OP_FIELDS = [
  'sync', 'opens', 'uses', 'closes', 'dependsOn', 'idempotent', 'forwards', 'failed',
  'failureLeaves', 'guard', 'observe', 'readOnly', 'word', 'touches', 'waits', 'fake', 'faults',
  'inOrder',
];
// prettier-ignore
const FAULT_FIELDS = [
  'error', 'returns', 'hangs', 'silent', 'effect', 'applies', 'when', 'leaves', 'explored',
  'fakeOnly',
];

function compile(declared: LooseDeclaration): Plan {
  checkFields('defineBackend', declared, BACKEND_FIELDS);
  const { name, handles: kinds = {} } = declared;
  if (typeof name !== 'string' || name === '') throw new UsageError('A backend needs a `name`.');
  checkFields(`${name}.ops`, declared.ops);
  for (const [kind, handle] of Object.entries(kinds)) {
    checkFields(`${name}.handles.${kind}`, handle, HANDLE_FIELDS);
    checkKind(`${name}.handles.${kind}.parent`, handle.parent, kinds);
    checkChoice(`${name}.handles.${kind}.stub`, handle.stub, ['object', 'integer']);
  }
  const ops = Object.entries(declared.ops).map(([op, it]) => compileOp(name, op, it, kinds));
  const functions = ops.filter((op) => !op.isMethod);
  return {
    name,
    declared,
    kinds,
    ops: new Map(ops.map((op) => [op.name, op])),
    functions,
    blankApi: Object.fromEntries(functions.map((op) => [op.member, undefined])),
    methods: ops.filter((op) => op.isMethod),
  };
}

function compileOp(backend: string, name: string, declared: LooseOp, kinds: Plan['kinds']): Op {
  const where = `${backend}.ops.${name}`;
  checkFields(where, declared, OP_FIELDS);
  checkChoice(`${where}.failureLeaves`, declared.failureLeaves, ['live', 'released']);
  const dot = name.lastIndexOf('.');
  const methodOf = dot < 0 ? undefined : name.slice(0, dot);
  const opens = typeof declared.opens === 'object' ? declared.opens.kind : declared.opens;
  checkKind(where, methodOf, kinds);
  checkKind(`${where}.opens`, opens, kinds);

  const uses = placesOf(`${where}.uses`, declared.uses, kinds);
  const closes = placesOf(`${where}.closes`, declared.closes, kinds);
  const namesReceiver = [...uses, ...closes].some((place) => place.selector === 'this');
  if (methodOf !== undefined && !namesReceiver) uses.unshift({ selector: 'this', kind: methodOf });
  const parent = opens === undefined ? undefined : kinds[opens]?.parent;
  if (parent !== undefined && uses.length === 0) {
    throw new UsageError(`${where} opens a ${opens}, so \`uses\` must say where its ${parent} is.`);
  }

  const shape = { opens, closes };
  const named = Object.entries(declared.faults ?? {});
  const faults = (named.length > 0 ? named : [['failed', { explored: false }] as const]).map(
    ([fault, it]) => compileFault(`${where}.faults.${fault}`, fault, it, shape, declared.sync),
  );
  const isMethod = namesReceiver || methodOf !== undefined;
  return {
    name,
    declared: withEvery(OP_FIELDS, declared),
    hash: hashText(where),
    member: name.slice(dot + 1),
    isMethod,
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
): Fault {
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
  kinds: Plan['kinds'],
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

function checkKind(where: string, kind: string | undefined, kinds: Plan['kinds']): void {
  if (kind === undefined || Object.hasOwn(kinds, kind)) return;
  throw new UsageError(
    `${where} names the handle kind "${kind}", but \`handles\` has ${listOf(Object.keys(kinds))}.`,
  );
}
