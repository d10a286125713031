/**
 * The class that stands for `Worker`. There is one for all rigs, and it looks up the present one when
 * it is called, so a module that saved it or extended it during an earlier test goes on working.
 */
import { EventEmitter } from 'node:events';
import type { Worker as AnyWorker } from 'node:worker_threads';
import { UsageError } from '../../backend.ts';
import type { StartRequest } from './engine.ts';
import { NODE_THREADS } from './originals.ts';

/** Starts a worker through the seam. */
export type Starter = (Class: StartRequest['Class'], args: unknown[], made?: AnyWorker) => object;
/** Gives a member of one worker. */
export type WorkerMembers = (name: string) => unknown;

export const interception: { start: Starter | undefined } = { start: undefined };
/** Those of a worker that no rig started are Node's own. */
export const membersOf: WeakMap<object, WorkerMembers> = new WeakMap();

const NodeWorker = NODE_THREADS.Worker;

export const Worker = function Worker(...args: unknown[]): object {
  const Class = new.target as unknown as StartRequest['Class'] | undefined;
  if (Class === undefined)
    throw new TypeError("Class constructor Worker cannot be invoked without 'new'");
  return interception.start?.(Class, args) ?? Reflect.construct(NodeWorker, args, Class);
} as unknown as typeof NodeWorker;

Object.setPrototypeOf(Worker, Object.getPrototypeOf(NodeWorker) as object);
Object.setPrototypeOf(Worker.prototype, NodeWorker.prototype);
Object.defineProperty(Worker, Symbol.hasInstance, {
  value(this: typeof Worker, value: object): boolean {
    return Function.prototype[Symbol.hasInstance].call(this === Worker ? NodeWorker : this, value);
  },
});

/** An instance with no thread behind it. */
export function blankWorker(Class: StartRequest['Class']): AnyWorker {
  const worker: unknown = Reflect.construct(EventEmitter, [], Class);
  return worker as AnyWorker;
}

const NODES_OWN = Object.getOwnPropertyDescriptors(NodeWorker.prototype);

function describe(name: string, own: PropertyDescriptor): PropertyDescriptor {
  const value: unknown = own.value;
  const read = function (this: object): unknown {
    const members = membersOf.get(this);
    return members ? members(name) : (value ?? own.get!.call(this));
  };
  const call = function (this: object, ...args: unknown[]): unknown {
    const member = read.call(this);
    if (typeof member === 'function') return Reflect.apply(member, this, args);
    throw new UsageError(`worker.${name}() needs a real thread: use STUNTRIG_MODE=hardware.`);
  };
  return { ...(value ? { value: call, writable: true } : { get: read }), configurable: true };
}

/** Each of Node's methods and getters, made to ask what stands behind the worker. */
export const MEMBERS: readonly (readonly [string, PropertyDescriptor])[] = Object.entries(NODES_OWN)
  .filter(([name]) => name !== 'constructor')
  .map(([name, own]) => [name, describe(name, own)]);

Object.defineProperties(Worker.prototype, Object.fromEntries(MEMBERS));
