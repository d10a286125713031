/**
 * Tells the binding's code from the user's. A binding that calls a method of its own handle passes
 * the seam by, but a callback that the binding calls must not.
 *
 * An async context says whose code is running. It changes wherever one owner calls a function of
 * the other's, so each function that crosses gets a wrapper, and so does each function within an
 * object that crosses. The object keeps its identity: its members are covered in place, and are
 * put back when the last side closes.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { types } from 'node:util';
import { RealWeakRef } from '../../support/garbage.ts';
import { type AnyFunction, isObject } from '../../support/values.ts';
import { coveringGetters } from '../ledger/snapshot.ts';
import { callbackSlots, inheritedMembers, isConstructor, isOpaque } from './members.ts';

type Owner = 'user' | 'binding';

interface Frame {
  readonly runs: Owner;
  /** The boundary whose seam this code passes by. An undeclared method passes none. */
  readonly inside?: Boundary | undefined;
  /** For the binding's code: the other binding that called it, if one did. */
  readonly caller?: Boundary | undefined;
  /** For a method of the user's: the functions that it was given, which go on with their caller's work. */
  readonly resumes?: { readonly functions: WeakSet<object>; readonly frame: Frame } | undefined;
}

/** How much of one value is searched for functions. */
const DEPTH_LIMIT = 8;
const MEMBER_LIMIT = 4096;
/** The share of that limit which is kept from a member, for those that come after it. */
const RESERVED_SHARE = 1 / 4;

const UNDECLARED: Frame = { runs: 'binding' };
const OTHER = { user: 'binding', binding: 'user' } as const;

const frames = new AsyncLocalStorage<Frame>();
const wrappers: Record<Owner, WeakMap<object, object>> = {
  user: new WeakMap(),
  binding: new WeakMap(),
};
/** What each wrapper, or each copy of a frozen object, stands for. */
const wrapped = new WeakMap<object, { readonly value: object; readonly owner: Owner }>();
/** The user's functions that the binding found in an object. */
const userMethods = new WeakSet<object>();
/** The members of a handle or an `api` that the seam wraps by itself. */
const declaredMembers = new WeakMap<object, ReadonlySet<PropertyKey>>();
let owners = new WeakMap<object, Owner>();
let covers = new WeakMap<object, Map<PropertyKey, () => void>>();
let covered: WeakRef<object>[] = [];
let openBoundaries = 0;

/** Between one side and the code that uses it. */
export class Boundary {
  #isOpen = true;

  constructor() {
    openBoundaries++;
  }

  get isInside(): boolean {
    return frames.getStore()?.inside === this;
  }

  /** Runs the binding's code. */
  enter<T>(work: () => T): T {
    const caller = frames.getStore()?.inside;
    const frame: Frame = {
      runs: 'binding',
      inside: this,
      caller: caller === this ? undefined : caller,
    };
    return frames.run(frame, work);
  }

  /** What the binding gets for a value of the user's. */
  inward(value: unknown): unknown {
    return cross(value, 'user');
  }

  /** The user gets this value of the binding's. A handle or an `api` has `declared` members. */
  outward(value: unknown, declared: ReadonlySet<PropertyKey> | undefined): void {
    if (!this.#isOpen || typeof value !== 'object' || value === null) return;
    if (declared) {
      owners.set(value, 'binding');
      declaredMembers.set(value, declared);
    }
    new Crossing('binding').search(value);
  }

  /** A method of this object of the binding's is about to run. */
  revisit(self: unknown): void {
    if (owners.get(self as object) === 'binding') coverAssigned(self as object);
  }

  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    if (--openBoundaries > 0) return;
    // On Node 20 the tracking slows every promise in the process.
    frames.disable();
    for (const reference of covered) {
      const object = reference.deref();
      if (object) for (const uncover of covers.get(object)!.values()) uncover();
    }
    [owners, covers, covered] = [new WeakMap(), new WeakMap(), []];
  }
}

function running(): Owner {
  return frames.getStore()?.runs ?? 'user';
}

/** What the other party gets for a value that `from` hands over. */
function cross(value: unknown, from: Owner): unknown {
  return isObject(value) ? new Crossing(from).carry(value, 0) : value;
}

/** Each function has one wrapper, so that `off` finds what `on` added. */
function wrapperOf(run: AnyFunction, owner: Owner): AnyFunction {
  let wrapper = wrappers[owner].get(run);
  if (wrapper === undefined) {
    wrapper = new Proxy(run, {
      apply: (_run, self, args) => callAcross(run, self, args, owner, userMethods.has(run)),
      get(_run, key): unknown {
        const own = Reflect.getOwnPropertyDescriptor(run, key);
        const isMethod = own?.enumerable && own.writable && typeof own.value === 'function';
        return isMethod ? cross(own.value, owner) : Reflect.get(run, key);
      },
    });
    standFor(wrapper, run, owner);
  }
  return wrapper as AnyFunction;
}

function standFor(wrapper: object, value: object, owner: Owner): void {
  wrappers[owner].set(value, wrapper);
  wrapped.set(wrapper, { value, owner });
}

/** `find` is asked at each call, since a test may replace a prototype's method with a spy. */
function methodWrapper(find: () => AnyFunction, owner: Owner): AnyFunction {
  return new Proxy(find(), {
    apply: (_run, self, args) => callAcross(find(), self, args, owner, true),
  });
}

function callAcross(
  run: AnyFunction,
  self: unknown,
  args: unknown[],
  owner: Owner,
  isMethod: boolean,
): unknown {
  if (openBoundaries === 0) return Reflect.apply(run, self, args);
  const from = OTHER[owner];
  if (running() === owner) {
    // A listener that was added from across may be removed from here.
    const known = args.map((arg) => (typeof arg === 'function' && wrappers[from].get(arg)) || arg);
    return Reflect.apply(run, self, known);
  }
  const current = frames.getStore();
  let frame = UNDECLARED;
  if (owner === 'user') {
    const functions = isMethod ? args.filter((arg) => typeof arg === 'function') : [];
    const resumes = functions[0] && { functions: new WeakSet(functions), frame: current! };
    frame = { runs: 'user', inside: current!.caller, resumes };
  } else if (current?.resumes?.functions.has(run)) {
    frame = current.resumes.frame;
  }
  const given = args.map((arg) => cross(arg, from));
  return cross(
    frames.run(frame, (): unknown => Reflect.apply(run, self, given)),
    owner,
  );
}

/** One value on its way across, with all that it holds. */
class Crossing {
  readonly #from: Owner;
  readonly #seen = new Set<object>();
  #membersLeft = MEMBER_LIMIT;

  constructor(from: Owner) {
    this.#from = from;
  }

  carry(value: unknown, depth: number): unknown {
    if (!isObject(value)) return value;
    const known = wrapped.get(value);
    if (known) return known.owner === this.#from ? value : known.value;
    if (typeof value !== 'function') return this.search(value, depth);
    return isConstructor(value as AnyFunction)
      ? value
      : wrapperOf(value as AnyFunction, this.#from);
  }

  /** Covers the object's functions. Returns the object, or a copy if the user has frozen it. */
  search(object: object, depth = 0): object {
    const from = this.#from;
    const copy = wrappers[from].get(object);
    if (copy) return copy;
    if (depth > DEPTH_LIMIT || this.#seen.has(object) || isOpaque(object)) return object;
    this.#seen.add(object);
    const owner = owners.get(object) ?? from;
    if (owner !== from) {
      if (owner === 'binding') coverAssigned(object);
      return object;
    }
    if ((types.isMap(object) || types.isSet(object)) && !this.#needsCover(object, depth)) {
      return object;
    }

    const members = this.#membersOf(object, depth);
    if (members.size === 0) return object;
    if (owners.has(object) || Object.isExtensible(object) || from === 'binding') {
      // Plain data stays nobody's: its receiver may add a callback to it, and hand it back.
      owners.set(object, from);
      for (const [key, member] of members) cover(object, key, member);
      return object;
    }
    const thawed = thaw(object, members);
    standFor(thawed, object, from);
    return thawed;
  }

  /** A function in a collection cannot be covered in place, so the methods must carry it across. */
  #needsCover(collection: { values(): Iterable<unknown> }, depth: number): boolean {
    for (const item of collection.values()) {
      if (this.#membersLeft-- <= 0) break;
      if (this.#carryMember(item, depth) !== item) return true;
    }
    return false;
  }

  /** A long list of data must not use up the search before it has come to a callback. */
  #carryMember(value: unknown, depth: number): unknown {
    const reserved = Math.floor(this.#membersLeft * RESERVED_SHARE);
    this.#membersLeft -= reserved;
    const carried = this.carry(value, depth + 1);
    this.#membersLeft = Math.max(this.#membersLeft, 0) + reserved;
    return carried;
  }

  /** The descriptors that are to cover the object's members. */
  #membersOf(object: object, depth: number): Map<PropertyKey, PropertyDescriptor> {
    const from = this.#from;
    const done = covers.get(object);
    const members = new Map<PropertyKey, PropertyDescriptor>();
    const declared = declaredMembers.get(object);
    const isDue = (key: PropertyKey): boolean => !done?.has(key) && !declared?.has(key);
    const inherited = inheritedMembers(object);

    for (const key of Reflect.ownKeys(object)) {
      // What an instance keeps to itself, such as an emitter's listeners, is not for the other party.
      const isPrivate = inherited.size > 0 && (typeof key === 'symbol' || key.startsWith('_'));
      if (this.#membersLeft-- <= 0) break;
      if (isPrivate || !isDue(key)) continue;
      const own = Reflect.getOwnPropertyDescriptor(object, key)!;
      if (!('value' in own)) members.set(key, accessorCover(own, from, own.enumerable!));
      else if (
        this.#carryMember(own.value, depth) !== own.value &&
        (own.enumerable || from === 'user')
      )
        members.set(key, fieldCover(object, key, own, from));
    }
    if (done) return members;

    const prototype = Reflect.getPrototypeOf(object)!;
    for (const [key, member] of inherited) {
      if (Object.hasOwn(object, key) || !isDue(key)) continue;
      const find = (): AnyFunction => Reflect.get(prototype, key) as AnyFunction;
      members.set(
        key,
        'value' in member
          ? { value: methodWrapper(find, from), writable: true, enumerable: false }
          : accessorCover(member, from, false),
      );
    }
    if (from === 'binding') {
      for (const key of callbackSlots(object)) {
        if (members.has(key) || !isDue(key)) continue;
        const own = Reflect.getOwnPropertyDescriptor(object, key);
        members.set(key, fieldCover(object, key, own, from));
      }
    }
    return members;
  }
}

/** A callback that the user has put on an object of the binding's, under a name that was not foreseen. */
function coverAssigned(object: object): void {
  for (const key of Object.keys(object)) {
    if (!key.startsWith('on') || covers.get(object)?.has(key)) continue;
    const own = Reflect.getOwnPropertyDescriptor(object, key)!;
    if (typeof own.value === 'function') cover(object, key, fieldCover(object, key, own, 'user'));
  }
}

/** Whoever wrote the field reads back the very value, and the other party reads its wrapper. */
function fieldCover(
  object: object,
  key: PropertyKey,
  own: PropertyDescriptor | undefined,
  writer: Owner,
): PropertyDescriptor {
  let value: unknown = own?.value;
  const get = (): unknown => {
    if (running() === writer || openBoundaries === 0) return value;
    if (writer === 'user' && typeof value === 'function') userMethods.add(value);
    return cross(value, writer);
  };
  const set = (next: unknown): void => {
    [value, writer] = [next, running()];
    if (own === undefined) Reflect.defineProperty(object, key, { enumerable: true });
  };
  coveringGetters.set(get, () => value);
  return { get, ...(own?.writable !== false && { set }), enumerable: own?.enumerable ?? false };
}

function accessorCover(
  { get, set }: { get?: AnyFunction; set?: AnyFunction },
  owner: Owner,
  enumerable: boolean,
): PropertyDescriptor {
  return {
    ...(get && { get: methodWrapper(() => get, owner) }),
    ...(set && { set: methodWrapper(() => set, owner) }),
    enumerable,
  };
}

function cover(object: object, key: PropertyKey, member: PropertyDescriptor): void {
  const before = Reflect.getOwnPropertyDescriptor(object, key);
  if (!Reflect.defineProperty(object, key, { ...member, configurable: true })) return;
  if (!covers.has(object)) {
    covers.set(object, new Map());
    covered.push(new RealWeakRef(object));
  }
  covers.get(object)!.set(key, () => {
    const now = Reflect.getOwnPropertyDescriptor(object, key);
    if (now === undefined || now.get !== member.get || now.value !== member.value) return;
    // oxlint-disable-next-line typescript/unbound-method -- it is only looked up
    const read = coveringGetters.get(member.get!);
    if (read && (before || now.enumerable)) {
      Reflect.defineProperty(object, key, { writable: true, ...before, value: read() });
    } else if (before) Reflect.defineProperty(object, key, before);
    else Reflect.deleteProperty(object, key);
  });
}

/** A copy that can be covered. Its methods and getters still act on the object itself. */
function thaw(object: object, members: ReadonlyMap<PropertyKey, PropertyDescriptor>): object {
  const copy = (
    Array.isArray(object) ? [] : Object.create(Reflect.getPrototypeOf(object))
  ) as object;
  const all: Record<PropertyKey, PropertyDescriptor> = Object.getOwnPropertyDescriptors(object);
  for (const [key, member] of members) {
    const bound = Object.entries(member).map(([field, it]: [string, unknown]) => [
      field,
      typeof it === 'function' ? it.bind(object) : it,
    ]);
    all[key] = Object.fromEntries(bound) as PropertyDescriptor;
  }
  return Object.defineProperties(copy, all);
}
