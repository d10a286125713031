/** How each kind of value is spelled, in a variable, the Vitest configuration or a flag. */

/** `refuse` takes what the value should have been, to follow "must be". */
export type Parser<T> = (text: string, refuse: (expected: string) => never) => T;

/** Spaces and a pair of quotes, as `.env` files and CI forms leave them, are not part of a value. */
export function cleaned(text: string): string {
  return text
    .trim()
    .replace(/^(["'])((?:(?!\1).)*)\1$/s, '$2')
    .trim();
}

export const asText: Parser<string> = (text) => text;

export function oneOf<const T extends string>(...choices: T[]): Parser<T> {
  const quoted = choices.map((choice) => `"${choice}"`);
  return (text, refuse) =>
    choices.find((choice) => choice === text.toLowerCase()) ??
    refuse(`${quoted.slice(0, -1).join(', ')} or ${quoted.at(-1)}`);
}

export const asBoolean: Parser<boolean> = (text, refuse) =>
  /^(1|true|yes|on)$/i.test(text) || (/^(0|false|no|off)$/i.test(text) ? false : refuse('1 or 0'));

export const asInteger: Parser<number> = (text, refuse) =>
  Number.isSafeInteger(Number(text)) ? Number(text) : refuse('an integer');

/** In ascending order, each once. */
export const asDevices: Parser<number[]> = (text, refuse) => {
  const parts = text.replaceAll(/\s*([,-])\s*/g, '$1').replace(/(?<=\d),$/, '');
  const devices = parts.split(/[\s,]+/).flatMap((part) => {
    const match = /^(\d{1,3})(?:-(\d{1,3}))?$/.exec(part);
    if (match === null) return refuse('device numbers from 0 to 999 and ranges, such as 0,2-4');
    const [first, last] = [Number(match[1]), Number(match[2] ?? match[1])];
    if (last < first) return refuse(`in ascending ranges: write ${last}-${first}`);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
  return [...new Set(devices)].toSorted((a, b) => a - b);
};

/** A bare number other than 0 is refused, because one reader's seconds are another's milliseconds. */
function withUnit(units: Readonly<Record<string, number>>, expected: string): Parser<number> {
  return (text, refuse) => {
    if (text === '0') return 0;
    const [, amount, unit = ''] =
      /^(\d{1,15}(?:\.\d+)?)\s*([a-z]+)$/.exec(text.toLowerCase()) ?? [];
    return Object.hasOwn(units, unit)
      ? Math.round(Number(amount) * units[unit]!)
      : refuse(expected);
  };
}

export const asMilliseconds: Parser<number> = withUnit(
  { ms: 1, s: 1000, sec: 1000, m: 60_000, min: 60_000, h: 3_600_000 },
  'a time with its unit, such as 500ms, 90s or 10m',
);

export const asBytes: Parser<number> = withUnit(
  Object.fromEntries([
    ['b', 1],
    ...['k', 'm', 'g', 't'].flatMap((prefix, index): [string, number][] => [
      [prefix, 1024 ** (index + 1)],
      [`${prefix}i`, 1024 ** (index + 1)],
      [`${prefix}ib`, 1024 ** (index + 1)],
      [`${prefix}b`, 1000 ** (index + 1)],
    ]),
  ]),
  'a size with its unit, such as 4096B, 512MiB or 8GB',
);

/** The name that `word` looks like a slip for, if it is none of them. */
export function slipFor(word: string, names: readonly string[]): string | undefined {
  if (names.includes(word)) return undefined;
  return names.find((name) => withinEdits(word, name, name.length > 6 ? 2 : 1));
}

/** An edit inserts, drops or changes one letter, or swaps two neighbours. */
function withinEdits(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (a[0] === b[0]) return withinEdits(a.slice(1), b.slice(1), edits);
  if (edits === 0) return false;
  const after = (fromA: number, fromB: number): boolean =>
    withinEdits(a.slice(fromA), b.slice(fromB), edits - 1);
  const swapped = a[0] === b[1] && a[1] === b[0];
  return after(1, 1) || after(1, 0) || after(0, 1) || (swapped && after(2, 2));
}
