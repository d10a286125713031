/**
 * A package may read files or compile WebAssembly as it loads. In a search that would be an escape
 * in every run, so while a module is loading such calls are served by their synchronous twins.
 * Compiling touches nothing outside and is often left until first use, so it is always served so.
 */
import fs from 'node:fs';
import type { AnyFunction } from '../support/values.ts';
import { overlay } from './views.ts';

// prettier-ignore
const WITH_TWINS = [
  'access', 'appendFile', 'lstat', 'mkdir', 'readdir', 'readFile', 'readlink', 'realpath', 'stat',
  'writeFile',
];
const WITH_DESCRIPTORS = ['open', 'close', 'fstat', 'read'];

interface Wasm {
  readonly Module: new (bytes: unknown, options: unknown) => object;
  readonly Instance: new (module: object, imports: unknown) => object;
}

const twinOf = (name: string): AnyFunction => Reflect.get(fs, `${name}Sync`) as AnyFunction;

export class StartUp {
  readonly #isOn: boolean;
  #depth = 0;

  constructor(isOn: boolean) {
    this.#isOn = isOn;
  }

  /** Runs a module's top level. A promise from it stands for a top-level await. */
  during<T>(evaluate: () => T): T {
    const leave = (): number => this.#depth--;
    let result: T | undefined;
    this.#depth++;
    try {
      return (result = evaluate());
    } finally {
      if (result instanceof Promise) result.then(leave, leave);
      else leave();
    }
  }

  callbackMembers(): object {
    return this.#members(fs, [...WITH_TWINS, ...WITH_DESCRIPTORS], (name, args) => {
      const callback = (typeof args.at(-1) === 'function' ? args.pop() : () => {}) as AnyFunction;
      try {
        const buffer = name === 'read' ? [args[1]] : [];
        process.nextTick(callback, null, twinOf(name)(...args), ...buffer);
      } catch (error) {
        process.nextTick(callback, error);
      }
    });
  }

  promiseMembers(): object {
    return this.#members(fs.promises, WITH_TWINS, async (name, args) => twinOf(name)(...args));
  }

  webAssembly(): object {
    const real = Reflect.get(globalThis, 'WebAssembly') as Wasm;
    if (!this.#isOn) return real;
    const compile = (code: unknown, options: unknown): object =>
      code instanceof real.Module ? code : new real.Module(code, options);
    return overlay(real, {
      compile: async (code: unknown, options?: unknown) => compile(code, options),
      async instantiate(code: unknown, imports?: unknown, options?: unknown) {
        const module = compile(code, options);
        const instance = new real.Instance(module, imports);
        return module === code ? instance : { module, instance };
      },
    });
  }

  /** A module may keep these, so each decides when it is called. */
  #members(
    owner: object,
    names: readonly string[],
    atOnce: (name: string, args: unknown[]) => unknown,
  ): object {
    const real = (name: string): AnyFunction => Reflect.get(owner, name) as AnyFunction;
    const member = (name: string): AnyFunction =>
      new Proxy(real(name), {
        apply: (_, __, args) => (this.#depth > 0 ? atOnce(name, args) : real(name)(...args)),
      });
    return Object.fromEntries(this.#isOn ? names.map((name) => [name, member(name)]) : []);
  }
}
