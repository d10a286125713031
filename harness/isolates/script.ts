/** Runs an isolate's script, in modules of its own and under its own globals. */
import { Console } from 'node:console';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import type { ModuleRegistry } from '../core/declare/modules.ts';
import { currentRun } from '../explore/shims/context.ts';
import { IMPORT, rewriteScript } from '../load/module-syntax.ts';
import { canonical, requestFor } from '../load/request.ts';
import { overlay } from '../load/views.ts';
import type { AnyFunction } from '../support/values.ts';
import { refusingWait } from './atomics.ts';
import type { Isolate } from './isolate.ts';
import type { Stdio } from './process.ts';
import { watchRealIo } from './real-io.ts';
import { timersOf } from './timers.ts';

export type Script =
  | { readonly file: string }
  | { readonly url: string }
  | { readonly source: string; readonly name: string };

export interface ScriptSetup {
  readonly stdio: Stdio;
  /** Built-in modules that differ in it, by names that start with `node:`. */
  readonly builtins?: Readonly<Record<string, unknown>>;
}

export function runScript(isolate: Isolate, script: Script, around: ScriptSetup): unknown {
  if (currentRun() === undefined) isolate.own({ hasRef: () => false, end: watchRealIo() });
  const own = isolate.process!;
  const { stdio } = around;
  const { timers, promises } = timersOf(isolate);
  const hasOwnOutput = stdio.stdout !== undefined || stdio.stderr !== undefined;
  const replace: Record<string, unknown> = {
    'node:timers': timers,
    'node:timers/promises': promises,
    ...around.builtins,
  };
  const globals: Record<string, unknown> = {
    process: own,
    setTimeout: timers.setTimeout,
    setInterval: timers.setInterval,
    setImmediate: timers.setImmediate,
    clearTimeout: timers.clearTimeout,
    clearInterval: timers.clearInterval,
    clearImmediate: timers.clearImmediate,
    queueMicrotask: (callback: AnyFunction) => queueMicrotask(() => isolate.enter(callback)),
    console: hasOwnOutput ? new Console(own.stdout, own.stderr) : console,
    Atomics: overlay(Atomics, { wait: refusingWait(Atomics.wait) }),
  };
  Object.assign(own, {
    getBuiltinModule: (name: string): unknown =>
      canonical(name) === 'node:process'
        ? own
        : (replace[canonical(name)] ?? process.getBuiltinModule(name)),
  });
  globals['Function'] = functionUnder(globals, (specifier) => modules.import(String(specifier)));
  const main = 'file' in script ? script.file : undefined;
  const modules: ModuleRegistry = isolate.table.context.modules({ replace, globals, main });
  if ('url' in script) return modules.import(script.url);
  if ('file' in script) return modules.import(mainOf(script.file));
  const filename = resolve(script.name);
  return modules.evaluate(script.source, { filename, format: formatOf(script.source) });
}

/** Node finds a program's file as `require` would, so it needs no extension. */
function mainOf(file: string): string {
  const request = requestFor(file, file, 'require');
  const { path } = request.resolution;
  if (path === undefined) throw request.notFound();
  return pathToFileURL(path).href;
}

/** Code that is evaluated is CommonJS, unless it only parses as a module. */
function formatOf(source: string): 'commonjs' | 'module' {
  if (!/\b(?:import|export|await)\b/.test(source)) return 'commonjs';
  try {
    compileFunction(source);
    return 'commonjs';
  } catch {
    return 'module';
  }
}

/** Pools send functions as text. What `new Function` makes of it must see the same globals. */
function functionUnder(globals: Record<string, unknown>, load: AnyFunction): FunctionConstructor {
  const make = (parts: string[]): AnyFunction => {
    // oxlint-disable-next-line typescript/no-implied-eval -- the script has asked for it
    const source = rewriteScript(`(${String(Function(...parts))})`);
    const open = compileFunction(`return ${source}`, [IMPORT, ...Object.keys(globals)]);
    return (open as AnyFunction)(load, ...Object.values(globals)) as AnyFunction;
  };
  return new Proxy(Function, {
    apply: (_, _self, parts: string[]) => make(parts),
    construct: (_, parts: string[], { prototype }) =>
      Object.setPrototypeOf(make(parts), prototype as object) as object,
  });
}
