/** The events that a kind of handle declares: which are due, how one is fired, and which end it. */
import { UsageError } from '../../support/errors.ts';
import { listOf } from '../../support/text.ts';
import { type AnyFunction, isObject } from '../../support/values.ts';
import type { BackendPlan } from '../declare/backend.ts';
import type { EventDeclaration } from '../declare/declaration.ts';
import type { SideEvent } from '../declare/side.ts';
import { InjectedFault, noteInjected } from '../errors.ts';
import type { Handle } from '../ledger/handles.ts';
import type { Lifetimes } from '../ledger/lifetimes.ts';
import { ANYTHING } from '../ledger/progress.ts';
import type { Faults } from './faults.ts';
import type { RigState } from './rig-state.ts';

/** An event that is yet to come. It keeps its handle alive, as a library's pending work does. */
interface Due extends SideEvent {
  readonly handle: Handle;
  readonly isFault: boolean;
}

export class HandleEvents {
  readonly #state: RigState;
  readonly #plan: BackendPlan;
  readonly #lifetimes: Lifetimes;
  readonly #faults: Faults;
  #due: Due[] = [];
  /** The arguments of each opening call, by the handle's object or else by its record. */
  readonly #openedWith = new WeakMap<object, unknown[]>();

  constructor(state: RigState, plan: BackendPlan, lifetimes: Lifetimes, faults: Faults) {
    this.#state = state;
    this.#plan = plan;
    this.#lifetimes = lifetimes;
    this.#faults = faults;
  }

  /** A real side emits its usual events by itself, so only faults become due there. */
  noteOpen(handle: Handle, value: unknown, args: unknown[], isReal: boolean): void {
    const events = Object.entries(this.#plan.kinds[handle.kind]!.events ?? {});
    if (events.some(([, event]) => event.fire !== undefined)) {
      this.#openedWith.set(isObject(value) ? value : handle, args);
    }
    for (const [name, event] of events) {
      if (event.ends && isObject(value)) listen(value, name, this.#ender(handle));
      const isFault = !event.always;
      if (isFault ? !this.#faults.pickEvent(handle.kind, name) : isReal) continue;
      const due: Due = {
        handle,
        isFault,
        // The usual events come in the order declared, and a fault at any point among them.
        actor: isFault ? `${handle.name}'s ${name}` : handle.name,
        label: `emits ${name}`,
        fire: () => {
          this.#due = this.#due.filter((it) => it !== due);
          this.#fire(handle, value, name, event, undefined);
        },
      };
      this.#due.push(due);
      this.#state.pacer.wake?.();
    }
  }

  /** Apart from `noteOpen`, so that the listener shares no scope with the opening call. */
  #ender(handle: Handle): () => void {
    return () => this.#lifetimes.end(handle);
  }

  get due(): readonly SideEvent[] {
    this.#due = this.#due.filter(({ handle }) => handle.state !== 'released' && !handle.isEnded);
    const mayFault = this.#state.faultPauses === 0;
    return this.#due.filter((it) => it.handle.state === 'live' && (mayFault || !it.isFault));
  }

  /** For the test's `emit`. */
  emit(value: unknown, name: string, args: unknown[]): void {
    const { kinds } = this.#plan;
    const owners = Object.keys(kinds).filter((kind) => kinds[kind]!.events?.[name]);
    const handle = this.#lifetimes.table.find(value, owners.length === 1 ? owners[0] : undefined);
    if (handle === undefined) {
      throw new UsageError(`emit needs a handle that ${this.#plan.name} handed out in this test.`);
    }
    const events = kinds[handle.kind]!.events ?? {};
    if (!Object.hasOwn(events, name)) {
      throw new UsageError(
        `${handle.name} has no event "${name}". It has: ${listOf(Object.keys(events))}.`,
      );
    }
    this.#lifetimes.touchHandle(handle, false);
    if (handle.state === 'released') {
      throw new UsageError(`${handle.name} has been released, so it cannot emit ${name}.`);
    }
    const label = `emits ${name}`;
    this.#due = this.#due.filter((it) => it.handle !== handle || it.label !== label);
    this.#state.trace?.add({ actor: handle.name }, label);
    this.#fire(handle, value, name, events[name]!, args.length > 0 ? args : undefined);
  }

  #fire(
    handle: Handle,
    value: unknown,
    name: string,
    event: EventDeclaration,
    given: unknown[] | undefined,
  ): void {
    const args =
      given ?? event.args?.() ?? (name === 'error' ? [new InjectedFault(handle.kind, name)] : []);
    if (!event.always) for (const arg of args) if (arg instanceof Error) noteInjected(arg);
    this.#state.pacer.accesses?.touch(ANYTHING);
    if (event.ends) this.#lifetimes.end(handle);
    if (event.fire) {
      const openedWith = this.#openedWith.get(isObject(value) ? value : handle) ?? [];
      event.fire({ handle: value, args, openedWith });
    } else if (!dispatch(value, name, args)) {
      throw new UsageError(
        `${handle.name} has no emit, dispatchEvent or on${name}, so its event "${name}" needs a \`fire\`.`,
      );
    }
  }
}

type Emitter = Partial<Record<string, AnyFunction | null>>;

function dispatch(value: unknown, name: string, args: readonly unknown[]): boolean {
  if (!isObject(value)) return false;
  const target = value as Emitter;
  if (target.emit) target.emit(name, ...args);
  else if (!target.dispatchEvent) return (target[`on${name}`]?.(...args), `on${name}` in value);
  else if (args[0] instanceof Event) target.dispatchEvent(args[0]);
  else target.dispatchEvent(Object.assign(new Event(name), args[0]));
  return true;
}

/** A listener on an emitter would be counted, and one for `error` would keep that from throwing. */
function listen(value: object, name: string, heard: () => void): void {
  const target = value as Emitter;
  const { emit } = target;
  if (!emit) return void target.addEventListener?.(name, heard);
  Reflect.defineProperty(value, 'emit', {
    value(this: unknown, ...args: unknown[]): unknown {
      if (args[0] === name) heard();
      return emit.apply(this, args);
    },
    writable: true,
    configurable: true,
  });
}
