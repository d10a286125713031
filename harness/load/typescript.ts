/**
 * Turns TypeScript into JavaScript whose every token is on its old line. So stacks and reports
 * need no source map, and read the same under every runner.
 */
import { SourceMap, type SourceMapPayload, type SourceMapping } from 'node:module';
import type { Token } from 'acorn';
import { acorn, transformer } from './libraries.ts';
import { compilerOptionsFor } from './resolve.ts';

/** Where the transformer's helpers, for decorators and `using`, come from. */
export const HELPERS = '@oxc-project/runtime/';

/** A line break after or before one of these would change the program. */
const NO_BREAK_AFTER = /^(?:return|throw|yield|break|continue|async|await|using)$/;
const NO_BREAK_BEFORE = /^(?:=>|\+\+|--|`|\$\{)$/;

export function stripTypes(source: string, file: string): string {
  const options = compilerOptionsFor(file);
  const { code, map, errors } = transformer().transformSync(file, source, {
    target: `node${process.versions.node}`,
    sourcemap: true,
    sourceType: 'unambiguous',
    assumptions: { setPublicClassFields: options.useDefineForClassFields === false },
    typescript: {
      onlyRemoveTypeImports: options.verbatimModuleSyntax === true,
      removeClassFieldsWithoutInitializer: options.useDefineForClassFields === false,
    },
    decorator: {
      legacy: options.experimentalDecorators === true,
      emitDecoratorMetadata: options.emitDecoratorMetadata === true,
    },
  });
  const error = errors.find((it) => (it.severity as string) === 'Error');
  if (error) throw new SyntaxError(`${file}: ${error.message}\n${error.codeframe ?? ''}`);
  return onOldLines(code, new SourceMap(map as SourceMapPayload));
}

function onOldLines(code: string, map: SourceMap): string {
  const tokens: Token[] = [];
  const parsing = { ecmaVersion: 'latest', allowImportExportEverywhere: true } as const;
  acorn().parse(code, { ...parsing, sourceType: 'module', locations: true, onToken: tokens });
  const lines = tokens.map(({ loc }) => {
    const entry = map.findEntry(loc!.start.line - 1, loc!.start.column);
    return (entry as Partial<SourceMapping>).originalLine ?? 0;
  });
  const inOrder = longestRise(lines);

  let [result, previous, line] = ['', '', 0];
  for (const [index, { start, end, type }] of tokens.entries()) {
    const text = code.slice(start, end);
    const mayBreak =
      !/template/i.test(type.label) &&
      !NO_BREAK_AFTER.test(previous) &&
      !NO_BREAK_BEFORE.test(text);
    const breaks = mayBreak && inOrder.has(index) ? Math.max(0, lines[index]! - line) : 0;
    const space = start > (tokens[index - 1]?.end ?? 0) ? ' ' : '';
    result += ('\n'.repeat(breaks) || space) + text;
    line += breaks + text.split('\n').length - 1;
    previous = text;
  }
  return result;
}

/** The positions of a longest subsequence that never falls. It leaves out code that was moved. */
function longestRise(values: readonly number[]): Set<number> {
  const ends: number[] = [];
  const before = values.map((value, index) => {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (values[ends[middle]!]! <= value) low = middle + 1;
      else high = middle;
    }
    ends[low] = index;
    return ends[low - 1];
  });
  const kept = new Set<number>();
  for (let index = ends.at(-1); index !== undefined; index = before[index]) kept.add(index);
  return kept;
}
