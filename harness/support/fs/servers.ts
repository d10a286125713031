/**
 * Who stands behind `node:fs` now. Each replacement looks here when it is called, so a module that
 * saved one during an earlier test reaches the present servers, or else the system.
 */
import type { AnyFunction } from '../values.ts';
import { type FsCompletion, withdraw } from './binding.ts';
import { type Caller, callerOf } from './caller.ts';
import type { FsRequest, FsServer } from './server.ts';

/** The mounted ones come first. */
export const servers: FsServer[] = [];

/** Whether Node is going on from a request on a path that was not the user's, as `rm` does. */
let followsOther = false;

/** Only valid while `callee` runs, since it reads the stack when it is first asked. */
export class StackRequest implements FsRequest {
  readonly name: string;
  readonly args: unknown[];
  readonly isSync: boolean;
  readonly #callee: AnyFunction;
  #caller: Caller | undefined;

  constructor(name: string, args: unknown[], isSync: boolean, callee: AnyFunction) {
    this.name = name;
    this.args = args;
    this.isSync = isSync;
    this.#callee = callee;
  }

  isPartOf(name: RegExp): boolean {
    return (this.#caller ??= callerOf(this.#callee)).via.some((it) => name.test(it));
  }

  get isUsers(): boolean {
    const { who } = (this.#caller ??= callerOf(this.#callee));
    if (who !== 'node') return who === 'user';
    // Most such descriptors are those of Node's loader.
    if (typeof this.args[0] === 'number') return this.isPartOf(/^stream$/);
    return this.name === 'open' || !followsOther;
  }
}

export function serverFor(request: StackRequest): FsServer | undefined {
  const [subject] = request.args;
  const owner = typeof subject === 'number' && servers.find((it) => it.owns(subject));
  return owner || servers.find((it) => it.claims(request) && request.isUsers);
}

/** Leaves alone whatever Node does by itself when this request, which is not the user's, ends. */
export function followOther(work: FsCompletion | Promise<unknown>): void {
  const begin = (): void => {
    followsOther = true;
    // A tick that a microtask queues runs once all microtasks have.
    queueMicrotask(() => process.nextTick(() => (followsOther = false)));
  };
  if (work instanceof Promise) return void work.then(begin, begin);
  const goOn = work.oncomplete.bind(work);
  work.oncomplete = (...answer) => {
    begin();
    goOn(...answer);
  };
}

/** A server's answer as a promise, whether it returns, throws or gives one. */
export async function answerOf(server: FsServer, request: FsRequest): Promise<unknown> {
  return server.serve(request);
}

/** From a tick, so that what the callback throws is an uncaught exception, as it is in Node. */
export function complete(completion: FsCompletion, answer: Promise<unknown>): void {
  const callback = completion.oncomplete.bind(completion);
  withdraw(completion);
  const finish = (...outcome: unknown[]): void => process.nextTick(callback, ...outcome);
  answer.then((result) => (result === undefined ? finish(null) : finish(null, result)), finish);
}

export function plainRequest(name: string, args: unknown[], isSync: boolean): FsRequest {
  return { name, args, isSync, isPartOf: () => false };
}
