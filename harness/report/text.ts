/** The small pieces that every text report is made of. */
import path from 'node:path';
import type { Origin } from '../core/findings.ts';
import type { Site } from '../core/site.ts';
import { clip, count, printable } from './phrases.ts';

export { clip, count, printable };

const CELL_WIDTH = 200;
/** A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
const ALIGNED_WIDTH = 72;

export function shortPath(file: string): string {
  const relative = path.relative(process.cwd(), file);
  return path.isAbsolute(file) && !relative.startsWith('..') ? relative : file;
}

export function siteText(site: Site | undefined): string {
  if (site === undefined) return '';
  return `${shortPath(site.file).replace(/^.*node_modules[\\/]/, '')}:${site.line}`;
}

/** The cells that say where and who. */
export function originCells({ site, actor }: Origin): string[] {
  const via = site?.via ? `from ${siteText(site.via)}` : '';
  const by = actor === undefined ? '' : `by ${actor}`;
  return [siteText(site), site?.name ?? '', [by, via].filter(Boolean).join(', ')];
}

/** Aligned, indented lines. Columns that are empty throughout are left out; a short row runs on. */
export function table(rows: readonly string[][], rightAligned: readonly number[] = []): string[] {
  const cells = rows.map((row) => row.map((cell) => clip(printable(cell), CELL_WIDTH)));
  const widths: number[] = [];
  const columns = Math.max(0, ...new Set(rows.map((row) => row.length)));
  for (const row of cells) {
    const measured = row.length < columns ? row.slice(0, -1) : row;
    measured.forEach(({ length }, at) => {
      widths[at] = Math.max(widths[at] ?? 0, length > ALIGNED_WIDTH ? 1 : length);
    });
  }
  return cells.map((row) => {
    const padded = row.flatMap((cell, column) => {
      const width = widths[column]!;
      if (width === 0) return cell === '' ? [] : cell;
      return rightAligned.includes(column) ? cell.padStart(width) : cell.padEnd(width);
    });
    return `  ${padded.join('  ')}`.trimEnd();
  });
}

/** One word of a POSIX shell command. */
export function shellWord(text: string): string {
  return /^[\w./=:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
