/**
 * Makes a module's text fit to be a function's body, which can be run again and again. Node has no
 * way to do that to an ES module without a flag.
 *
 * Declarations of imports and exports become spaces and are returned as data. The rest keeps its
 * text and its lines: imported names are not rewritten, but come from a `with` around the function.
 */
import type * as Ast from 'acorn';
import { acorn, walker } from './libraries.ts';

/**
 * Stands for the keyword in `import()` and `import.meta`, and is as long. Like the loader's other
 * names, it starts with a letter that neither programmers nor bundlers put there.
 */
export const IMPORT = 'µmport';
const DEFAULT = 'µdefault';

/** An export of another module, or with no `name` its namespace. */
export interface ExportReference {
  readonly specifier: string;
  readonly name?: string | undefined;
}

export interface ModuleSyntax {
  body: string;
  /** The specifiers that must be evaluated first, in order. */
  readonly requests: Set<string>;
  /** By local name. */
  readonly imports: Map<string, ExportReference>;
  /** A local name, or what is passed on. */
  readonly exports: Map<string, string | ExportReference>;
  /** The specifiers after `export * from`. */
  readonly stars: string[];
  awaits: boolean;
}

type TextEdit = readonly [start: number, end: number, text: string];

const isFunction = (node: Ast.Node): boolean => node.type.includes('Function');
const nameOf = (node: Ast.Identifier | Ast.Literal): string =>
  node.type === 'Identifier' ? node.name : String(node.value);
const keywordEdit = ({ start }: Ast.Node): TextEdit => [start, start + IMPORT.length, IMPORT];

export function rewriteScript(source: string): string {
  if (!/\bimport\s*[(/]/.test(source)) return source;
  const edits: TextEdit[] = [];
  const tree = acorn().parse(source, { ecmaVersion: 'latest', sourceType: 'commonjs' });
  walker().simple(tree, { ImportExpression: (node) => void edits.push(keywordEdit(node)) });
  return edited(source, edits);
}

export function rewriteModule(source: string): ModuleSyntax {
  const tree = acorn().parse(source, { ecmaVersion: 'latest', sourceType: 'module' });
  const syntax: ModuleSyntax = {
    body: '',
    requests: new Set(),
    imports: new Map(),
    exports: new Map(),
    stars: [],
    awaits: false,
  };
  const edits = tree.body.flatMap((node) => readDeclaration(node, source, syntax));
  for (const [name, local] of syntax.exports) {
    if (typeof local === 'string') syntax.exports.set(name, syntax.imports.get(local) ?? local);
  }

  const noteAwait = (ancestors: Ast.Node[]): void => {
    syntax.awaits ||= !ancestors.some(isFunction);
  };
  // A name that comes from a `with` would be called with that object as its `this`.
  const unbind = (callee: Ast.Expression | Ast.Super, ancestors: Ast.Node[]): void => {
    if (callee.type !== 'Identifier' || !syntax.imports.has(callee.name)) return;
    const leads = ancestors.some(
      (it) => it.type === 'ExpressionStatement' && it.start === callee.start,
    );
    // The line before may have no semicolon.
    edits.push([callee.start, callee.end, `${leads ? '0,' : ''}(0,${callee.name})`]);
  };
  walker().ancestor(tree, {
    ImportExpression: (node) => void edits.push(keywordEdit(node)),
    MetaProperty: (node) => node.meta.name === 'import' && edits.push(keywordEdit(node)),
    CallExpression: (node, _, ancestors) => unbind(node.callee, ancestors),
    TaggedTemplateExpression: (node, _, ancestors) => unbind(node.tag, ancestors),
    AwaitExpression: (_node, _, ancestors) => noteAwait(ancestors),
    ForOfStatement: (node, _, ancestors) => node.await && noteAwait(ancestors),
    VariableDeclaration: (node, _, up) => node.kind === 'await using' && noteAwait(up),
  });
  syntax.body = edited(source, edits);
  return syntax;
}

function readDeclaration(
  node: Ast.Statement | Ast.ModuleDeclaration,
  source: string,
  { requests, imports, exports, stars }: ModuleSyntax,
): TextEdit[] {
  const blank = (end: number, text = ';'): TextEdit => {
    const spaces = source.slice(node.start, end).replace(/[^\n]/g, ' ');
    return [node.start, end, text + spaces.replace(new RegExp(`^ {0,${text.length}}`), '')];
  };
  const specifier = 'source' in node && node.source ? nameOf(node.source) : undefined;
  if (specifier !== undefined) requests.add(specifier);

  if (node.type === 'ImportDeclaration') {
    for (const it of node.specifiers) {
      const unnamed = it.type === 'ImportDefaultSpecifier' ? 'default' : undefined;
      const name = it.type === 'ImportSpecifier' ? nameOf(it.imported) : unnamed;
      imports.set(it.local.name, { specifier: specifier!, name });
    }
  } else if (node.type === 'ExportAllDeclaration') {
    if (node.exported) exports.set(nameOf(node.exported), { specifier: specifier! });
    else stars.push(specifier!);
  } else if (node.type === 'ExportNamedDeclaration') {
    for (const it of node.specifiers) {
      const name = nameOf(it.local);
      exports.set(nameOf(it.exported), specifier === undefined ? name : { specifier, name });
    }
    const { declaration } = node;
    if (declaration) {
      const declared = 'declarations' in declaration ? declaration.declarations : [declaration];
      for (const name of declared.flatMap((it) => namesIn(it.id))) exports.set(name, name);
      return [blank(declaration.start)];
    }
  } else if (node.type === 'ExportDefaultDeclaration') {
    const { declaration } = node;
    const id = declaration.type.endsWith('Declaration') && (declaration as Ast.Class).id;
    exports.set('default', id ? id.name : DEFAULT);
    if (id) return [blank(declaration.start)];
    const tokens = acorn().tokenizer(source.slice(node.start, node.end), { ecmaVersion: 'latest' });
    tokens.getToken();
    const keywordsEnd = node.start + tokens.getToken().end;
    if (declaration.type === 'FunctionDeclaration') {
      // It stays a declaration, which a module in a cycle may call early.
      let token = tokens.getToken();
      while (token.type.label !== '(') token = tokens.getToken();
      const at = node.start + token.start;
      return [blank(keywordsEnd), [at, at, ` ${DEFAULT}`]];
    }
    const end = source[node.end - 1] === ';' ? node.end - 1 : node.end;
    return [blank(keywordsEnd, `;const ${DEFAULT}={default:`), [end, end, '}.default;']];
  } else {
    return [];
  }
  return [blank(node.end)];
}

function namesIn(pattern: Ast.Pattern | Ast.AssignmentProperty | null): string[] {
  if (pattern === null || pattern.type === 'MemberExpression') return [];
  if (pattern.type === 'Identifier') return [pattern.name];
  if (pattern.type === 'ObjectPattern') return pattern.properties.flatMap(namesIn);
  if (pattern.type === 'ArrayPattern') return pattern.elements.flatMap(namesIn);
  if (pattern.type === 'Property') return namesIn(pattern.value);
  return namesIn(pattern.type === 'RestElement' ? pattern.argument : pattern.left);
}

function edited(source: string, edits: TextEdit[]): string {
  let [result, done] = ['', 0];
  for (const [start, end, text] of edits.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])) {
    result += source.slice(done, start) + text;
    done = end;
  }
  return result + source.slice(done);
}
