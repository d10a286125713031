/** The small wrong edits that can be made to a source file. */
import { parseAst } from 'vitest/node';

export interface Mutation {
  readonly start: number;
  readonly end: number;
  readonly replacement: string;
}

const SWAPS: Record<string, string> = {
  '<': '<=',
  '<=': '<',
  '>': '>=',
  '>=': '>',
  '===': '!==',
  '!==': '===',
  '&&': '||',
  '||': '&&',
  '+': '-',
  '-': '+',
};

const isText = (node) => node.type === 'TemplateLiteral' || typeof node.value === 'string';

function* mutationsOf(node: any, source: string): Generator<Mutation> {
  if (typeof node !== 'object' || node === null) return;
  const { type, start, end, left, right, operator } = node;
  const text = (part) => source.slice(part.start, part.end);
  if (type === 'IfStatement' || type === 'ConditionalExpression') {
    yield { start: node.test.start, end: node.test.end, replacement: `!(${text(node.test)})` };
  } else if (type === 'ExpressionStatement' && node.expression.callee?.type !== 'Super') {
    yield { start, end, replacement: ';' };
  } else if (left && operator in SWAPS && !(operator === '+' && isText(right))) {
    yield { start, end, replacement: `((${text(left)}) ${SWAPS[operator]} (${text(right)}))` };
  }
  for (const child of Object.values(node)) yield* mutationsOf(child, source);
}

/** A flipped condition, a removed statement, or an operator swapped for its neighbour. */
export const mutationsIn = (source: string): Mutation[] => [
  ...mutationsOf(parseAst(source, { lang: 'ts' }), source),
];
