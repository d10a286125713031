/** The public API as lines: one for each export of each entry, and the facts about its type. */
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { type Declaration, moduleAt, nameOf } from './declarations.ts';
import { Speller } from './facts.ts';

export const SNAPSHOT = join(import.meta.dirname, 'released.txt');

export const released = () => readFileSync(SNAPSHOT, 'utf8').split(/\r?\n/).filter(Boolean);

/** With `earlier` lines, a type that they do not export is spelled out as if it were still private. */
export function surface(packageDir = PACKAGE_DIR, earlier?: string[]): string[] {
  const { name, exports } = JSON.parse(readFileSync(join(packageDir, 'package.json'), 'utf8'));
  const lines: string[] = [];
  const publicNames = new Map<Declaration, string>();
  const speller = new Speller(publicNames);
  const roots: [string, Declaration][] = [];
  for (const [entry, { types }] of Object.entries<{ types?: string }>(exports)) {
    if (types === undefined) continue;
    const module = moduleAt(join(packageDir, types));
    for (const exported of module.exportNames.toSorted()) {
      const line = `export ${exported} from ${posix.join(name, entry)}`;
      lines.push(line);
      if (earlier && !earlier.includes(line)) continue;
      for (const declaration of module.exported(exported)) {
        if (!publicNames.has(declaration)) publicNames.set(declaration, exported);
        roots.push([exported, declaration]);
      }
    }
  }
  // The matchers are declared on Vitest's own types, where no export leads.
  const matchers = moduleAt(join(packageDir, 'dist', 'vitest', 'matchers.d.ts'));
  for (const node of matchers.augmentations.flatMap((it) => it.node.body.body)) {
    roots.push([`vitest.${nameOf(node)}`, { module: matchers, node }]);
  }
  for (const [path, declaration] of roots) speller.spell(path, declaration);
  return [...lines, ...speller.facts].toSorted();
}

/** The earlier lines that are no longer true of the built package. */
export function lostSince(earlier: string[], packageDir = PACKAGE_DIR): string[] {
  const now = new Set(surface(packageDir, earlier));
  return earlier.filter((line) => !now.has(line));
}
