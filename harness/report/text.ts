/** The small pieces that every text report is made of. */
import path from 'node:path';
import type { Origin } from '../core/findings.ts';
import type { Site } from '../core/site.ts';

/** Shows control characters instead of sending them, so that a label cannot drive the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu, (character) => {
    const escaped = JSON.stringify(character).slice(1, -1);
    return escaped === character
      ? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
      : escaped;
  });
}

export function clip(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, width - 1)}…` : text;
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? noun : plural}`;
}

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
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  const columns = Math.max(0, ...new Set(rows.map((row) => row.length)));
  for (const row of cells) {
    const measured = row.length < columns ? row.slice(0, -1) : row;
    measured.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, cell.length)));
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
