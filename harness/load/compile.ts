/** Reads and compiles each file once for each process. Every registry runs the same function. */
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { isError } from '../support/errors.ts';
import type { AnyFunction } from '../support/values.ts';
import { IMPORT, type ModuleSyntax, rewriteModule, rewriteScript } from './module-syntax.ts';
import { isDependency, isTypeScript } from './resolve.ts';
import { stripTypes } from './typescript.ts';

/** Taken now, since a backend may stand in front of it later. */
const { readFileSync } = fs;

export interface Code {
  readonly source: string;
  /** Only an ES module has it. */
  readonly syntax: ModuleSyntax | undefined;
  /**
   * Takes the values of the shadowed globals. For CommonJS it returns the usual wrapper, with one
   * more parameter for `import()`. For an ES module it returns a `ModuleBody`.
   */
  readonly open: AnyFunction;
}

/** The generator's first step hands over the getters of the exports, and its second evaluates. */
export type ModuleBody = (
  scope: object,
) => (
  dynamicImport: AnyFunction,
  link: (getters: (() => unknown)[]) => void,
) => Generator<void> | AsyncGenerator<void>;

/** Scripts that have no file may be made without end, so only the latest are kept. */
const SCRIPTS_KEPT = 256;

const texts = new Map<string, string>();
/** By the names of the shadowed globals, and then by file. */
const files = new Map<string, Map<string, Code>>();
const scripts = new Map<string, Code>();

export function textOf(file: string): string {
  let text = texts.get(file);
  if (text === undefined)
    texts.set(file, (text = readFileSync(file, 'utf8').replace(/^\uFEFF/, '')));
  return text;
}

export function compileFile(file: string, type: string | undefined, globals: string): Code {
  let codes = files.get(globals);
  if (codes === undefined) files.set(globals, (codes = new Map()));
  let code = codes.get(file);
  if (code === undefined) codes.set(file, (code = compile(textOf(file), file, type, globals)));
  return code;
}

export function compileScript(source: string, file: string, type: string, globals: string): Code {
  const key = `${globals}\0${file}\0${type}\0${source}`;
  let code = scripts.get(key);
  if (code === undefined) {
    if (scripts.size >= SCRIPTS_KEPT) scripts.delete(scripts.keys().next().value!);
    scripts.set(key, (code = compile(source, file, type, globals)));
  }
  return code;
}

function compile(text: string, file: string, type: string | undefined, globals: string): Code {
  try {
    const plain = text.replace(/^#!/, '//');
    const source = isTypeScript(file) ? stripTypes(plain, file) : plain;
    if (type === 'module') return asModule(source, file, globals);
    try {
      return asCommonJs(source, file, globals);
    } catch (error) {
      // As in Node, a file that nothing declares to be CommonJS may turn out to be a module.
      const isDeclared = type === 'commonjs' && !isTypeScript(file);
      if (isDeclared || !/\b(?:import|export|await)\b/.test(source)) throw error;
      return asModule(source, file, globals);
    }
  } catch (error) {
    if (!isError(error) || error.name !== 'SyntaxError' || error.message.includes(file))
      throw error;
    throw new SyntaxError(`${file}: ${error.message}`, { cause: error });
  }
}

function asCommonJs(source: string, file: string, globals: string): Code {
  const strict = isTypeScript(file) ? '"use strict";' : '';
  const head = `function(exports,require,module,__filename,__dirname,${IMPORT}){${strict}`;
  const name = isDependency(file) ? file : scriptName(file);
  return { source, syntax: undefined, open: wrap(head, rewriteScript(source), '}', name, globals) };
}

function asModule(source: string, file: string, globals: string): Code {
  const syntax = rewriteModule(source);
  const locals = [...syntax.exports.values()].filter((it) => typeof it === 'string');
  const hasScope = syntax.imports.size > 0 || isTypeScript(file);
  const head =
    `function(µscope){${hasScope ? 'with(µscope)' : ''}return ${syntax.awaits ? 'async ' : ''}` +
    `function*(${IMPORT},µlink){"use strict";µlink([${locals.map((it) => `()=>${it}`).join()}]);yield;`;
  return { source, syntax, open: wrap(head, syntax.body, '}}', scriptName(file), globals) };
}

/** The query keeps tsx and Vitest from applying the source map of their own copy of the file. */
function scriptName(file: string): string {
  return `${pathToFileURL(file).href}?stuntrig`;
}

function wrap(
  head: string,
  body: string,
  tail: string,
  name: string,
  globals: string,
): AnyFunction {
  return new vm.Script(`(function(${globals}){return ${head}\n${body}\n${tail}})`, {
    filename: name,
    lineOffset: -1,
    // For an `import()` that is hidden in a string, as in `new Function`.
    importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  }).runInThisContext() as AnyFunction;
}
