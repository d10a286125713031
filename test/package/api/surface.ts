/**
 * The public API as lines: one for each export, and one for each member of each type that an export
 * reaches. So an addition only adds lines, and anything else takes one away.
 */
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { PACKAGE_DIR } from '../../../harness/core/paths.ts';
import { type Declaration, moduleAt, nameOf } from './declarations.ts';

export const SNAPSHOT = join(import.meta.dirname, 'released.txt');

export const released = () => readFileSync(SNAPSHOT, 'utf8').split(/\r?\n/).filter(Boolean);

function linesOf({ module, node }: Declaration): string[] {
  const text = (start: number, end: number) =>
    module.text
      .slice(start, end)
      .replaceAll(/\/\*[^]*?\*\//g, '')
      .replaceAll(/import\(.*?\)\.|\b(declare|export) /g, '')
      .replaceAll(/\s+/g, ' ')
      .replace(/[; ]+$/, '')
      .trim();
  if (node.type === 'TSModuleDeclaration') {
    return node.body.body.flatMap((inner) => linesOf({ module, node: inner }));
  }
  const ofConstant = node.declarations?.[0].id.typeAnnotation?.typeAnnotation;
  const body = node.body ?? node.typeAnnotation ?? ofConstant;
  const parts = body?.type === 'TSUnionType' ? body.types : (body?.body ?? body?.members);
  if (!Array.isArray(parts)) return [`${nameOf(node)}: ${text(node.start, node.end)}`];
  const members = parts.filter((part) => part.key?.type !== 'PrivateIdentifier');
  return [text(node.start, body.start), ...members.map((it) => text(it.start, it.end))].map(
    (line) => `${nameOf(node)}: ${line}`,
  );
}

function* mentionedIn({ module, node }: Declaration): Generator<Declaration> {
  if (typeof node !== 'object' || node === null) return;
  const name = (node.typeName ?? node.exprName ?? node.expression ?? node.superClass)?.name;
  if (name) yield* module.inScope(name);
  if (node.type === 'TSImportType') yield* module.follow([node.source.value, node.qualifier?.name]);
  for (const child of Object.values(node)) yield* mentionedIn({ module, node: child });
}

export function surface(packageDir = PACKAGE_DIR): string[] {
  const { name, exports } = JSON.parse(readFileSync(join(packageDir, 'package.json'), 'utf8'));
  const lines: string[] = [];
  const reached = new Set<Declaration>();
  for (const [entry, { types }] of Object.entries<{ types?: string }>(exports)) {
    if (types === undefined) continue;
    const module = moduleAt(join(packageDir, types));
    for (const exported of module.exportNames) {
      lines.push(`export ${exported} from ${posix.join(name, entry)}`);
      for (const declaration of module.exported(exported)) reached.add(declaration);
    }
  }
  // The matchers are declared on Vitest's own types, where no export leads.
  for (const it of moduleAt(join(packageDir, 'dist', 'vitest', 'matchers.d.ts')).augmentations) {
    reached.add(it);
  }
  for (const declaration of reached) {
    lines.push(...linesOf(declaration));
    for (const other of mentionedIn(declaration)) reached.add(other);
  }
  return [...new Set(lines)].toSorted();
}
