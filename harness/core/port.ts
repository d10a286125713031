/** The far end of the seam: one side of one backend, fake, real or stubs, opened for one rig. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Op, Plan } from './backend.ts';
import type { Call } from './call.ts';
import type { AnyFunction } from './declaration.ts';
import type { EventSource, Probe } from './driver.ts';
import { type Target, unwrap } from './facade.ts';
import { type Mode, modeOf } from './settings.ts';
import { hashText, mix } from './hash.ts';
import type { SideEvent, SideParts } from './side.ts';
import type { World } from './world.ts';

const NO_EVENTS: readonly SideEvent[] = [];

export class Port implements EventSource {
  readonly name: string;
  /** Stubs are fake in any mode. */
  readonly mode: Mode;
  readonly #world: World;
  readonly #parts: SideParts<object, object> | undefined;
  readonly #hasMethods: boolean;
  /** Marks the binding's own code, also after it has awaited something. */
  #inside: AsyncLocalStorage<boolean> | undefined;
  #callbacks: WeakMap<AnyFunction, AnyFunction> | undefined;
  /** Counts what may have changed the side. */
  #version = 0;
  readonly #readVersion = (): number => this.#version;

  /** Without `parts` the side is stubs. */
  constructor(world: World, plan: Plan, parts: SideParts<object, object> | undefined) {
    this.name = plan.name;
    this.mode = parts === undefined ? 'fake' : modeOf(world.settings, plan.name);
    this.#world = world;
    this.#parts = parts;
    this.#hasMethods = plan.methods.length > 0 && parts !== undefined;
    if (parts?.events) world.driver.addSource(this);
  }

  get isInside(): boolean {
    return this.#inside?.getStore() === true;
  }

  invoke(call: Call, target: Target): unknown {
    if (this.mode === 'fake') return this.#invoke(call, target);
    const { record: what, origin, op } = call;
    const native = { backend: this.name, what, origin, waits: op.declared.waits };
    return this.#world.station.witness(native, () => this.#invoke(call, target));
  }

  /** Runs the side's code that is no call through the seam, such as a cleanup. */
  run<T>(what: string, work: () => T): T {
    if (this.mode === 'fake') return work();
    return this.#world.station.witness({ backend: this.name, what }, work);
  }

  #invoke(call: Call, { run, self, newTarget }: Target): unknown {
    if (!this.#hasMethods) {
      return newTarget ? Reflect.construct(run, call.args, newTarget) : run.apply(self, call.args);
    }
    const args = call.args.map((arg) => (isCallback(arg) ? this.#outsideOf(arg) : unwrap(arg)));
    return this.within((): unknown =>
      newTarget ? Reflect.construct(run, args, newTarget) : run.apply(self, args),
    );
  }

  /** Runs code whose calls of handles' methods go straight to the side. */
  within(work: () => unknown): unknown {
    return (this.#inside ??= new AsyncLocalStorage()).run(true, work);
  }

  /** A callback is the caller's code, although the binding calls it. Each gets one wrapper. */
  #outsideOf(callback: AnyFunction): AnyFunction {
    let wrapper = (this.#callbacks ??= new WeakMap()).get(callback);
    if (wrapper === undefined) {
      wrapper = new Proxy(callback, {
        apply: (run, self, args): unknown =>
          this.isInside
            ? this.#inside!.run(false, (): unknown => Reflect.apply(run, self, args))
            : Reflect.apply(run, self, args),
      });
      this.#callbacks.set(callback, wrapper);
    }
    return wrapper;
  }

  /** Makes `rig.idle()` wait for a real side's answer. A fake's may need the test's help. */
  track(op: Op, answer: Promise<unknown>): Promise<unknown> {
    const isReal = this.mode === 'hardware';
    return isReal && !op.declared.waits ? this.#world.driver.outside(answer) : answer;
  }

  events(): readonly SideEvent[] {
    return (!this.#world.closed && this.#parts?.events?.()) || NO_EVENTS;
  }

  fire(event: SideEvent): void {
    const { actor, word } = event;
    this.#world.trace?.add(
      { actor },
      event.label,
      word === undefined ? undefined : { name: `${actor}.${word}`, writes: !event.readOnly },
    );
    this.#touch(event.touches, !event.readOnly);
    event.fire();
  }

  /** A control, or something else outside the seam, may have changed the side. */
  changed(): void {
    this.#touch(undefined, true);
    this.#world.driver.wake();
  }

  /** Tells the explorer what the call does to the side's own state. Bare stubs have none. */
  touchFor(call: Call): void {
    const { declared } = call.op;
    if (!(this.#parts || declared.fake || declared.guard || declared.observe)) return;
    const changesAll = call.fault?.declared.effect !== undefined;
    const part =
      this.#world.driver.tracksAccesses && !changesAll ? declared.touches?.(call) : undefined;
    this.#touch(part, changesAll || !call.isReadOnly);
  }

  /** Equal calls get equal keys, so that the explorer can see a loop that polls. */
  probeFor(call: Call): Probe | undefined {
    if (!this.#world.driver.explores || !call.isReadOnly) return undefined;
    const { op, used, record } = call;
    let key = mix(op.hash, used[0]?.number ?? 0);
    for (const arg of record.args) {
      if (typeof arg === 'string') key = hashText(arg, key);
      else if (typeof arg === 'number') key = mix(key, arg | 0);
    }
    return { key, version: this.#readVersion };
  }

  #touch(parts: string | readonly string[] | undefined, write: boolean): void {
    if (write) this.#version++;
    const { driver } = this.#world;
    if (!driver.tracksAccesses) return;
    for (const part of [parts].flat()) driver.touch({ scope: this.name, part, write });
  }

  close(): void | Promise<void> {
    this.#inside?.disable();
    return this.#parts?.close && this.run('closing', () => this.#parts!.close!());
  }
}

function isCallback(value: unknown): value is AnyFunction {
  return typeof value === 'function';
}
