/** Formats text for people to read. The viewer's page uses it too, so it needs nothing of Node. */

/** Shows control characters instead of sending them, so that a label cannot drive the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    const escaped = JSON.stringify(character).slice(1, -1);
    return escaped === character
      ? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
      : escaped;
  });
}

export function clip(text: string, width: number): string {
  if (text.length <= width) return text;
  return `${text.slice(0, width - 1).replace(/\p{Cs}$/u, '')}…`;
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? noun : plural}`;
}

export function duration(elapsedMs: number): string {
  return elapsedMs === 0 || elapsedMs >= 1000 ? `${elapsedMs / 1000}s` : `${elapsedMs}ms`;
}

export function listOf(names: Iterable<string>): string {
  return [...names].join(', ') || 'none';
}

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function sizeText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(2))} ${UNITS[power]}`;
}

export function timeText(ms: number): string {
  return ms < 120_000 ? `${Number((ms / 1000).toFixed(1))} s` : `${Math.round(ms / 60_000)} min`;
}

const CELL_WIDTH = 200;
/** A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
const ALIGNED_WIDTH = 72;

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
