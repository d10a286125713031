import { types } from 'node:util';
import { UsageError } from '../../support/errors.ts';

/** Replaces the one place where `find` matches. `replace` is literal: `$1` means nothing. */
export interface Edit {
  readonly find: string | RegExp;
  readonly replace: string;
}

/** The source with each edit made in turn. Line endings count as LF, whatever the file has. */
export function applyEdits(source: string, edits: readonly Edit[], mutant: string): string {
  const original = toLf(source);
  let text = original;
  for (const { find, replace } of edits) {
    const findable = types.isRegExp(find) || (typeof find === 'string' && find !== '');
    if (!findable || typeof replace !== 'string') {
      throw new UsageError(`Mutant "${mutant}": an edit needs \`find\` and \`replace\`.`);
    }
    const matches = matchesOf(text, find);
    const [match] = matches;
    if (match === undefined || matches.length > 1) {
      const lines = matches.map(({ at }) => text.slice(0, at).split('\n').length);
      const times = match ? `${matches.length} times, on lines ${lines.join(', ')}` : 'nowhere';
      const shown = types.isRegExp(find) ? String(find) : JSON.stringify(find);
      throw new UsageError(`Mutant "${mutant}": ${shown} must match once, but matches ${times}.`);
    }
    text = text.slice(0, match.at) + toLf(replace) + text.slice(match.at + match.length);
  }
  if (text === original) throw new UsageError(`Mutant "${mutant}" changes nothing.`);
  return source.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text;
}

function matchesOf(text: string, find: string | RegExp): { at: number; length: number }[] {
  if (types.isRegExp(find)) {
    const everywhere = new RegExp(find.source, `${find.flags.replaceAll(/[gy]/g, '')}g`);
    return [...text.matchAll(everywhere)].map((it) => ({ at: it.index, length: it[0].length }));
  }
  const wanted = toLf(find);
  const found = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    found.push({ at, length: wanted.length });
  }
  return found;
}

function toLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}
