/** The shell command that runs one Vitest test again. */
import { printable, shellWord, shortPath } from './text.ts';

/** The Vitest test that a run was part of. */
export interface ReplayHint {
  readonly file: string;
  /** The names of its suites and its own, outermost first, with ` > ` between them. */
  readonly test: string;
}

export function replayCommand(
  variables: Readonly<Record<string, string>>,
  hint: ReplayHint | undefined,
): string {
  const words = Object.entries(variables).map(([name, value]) => `${name}=${shellWord(value)}`);
  if (hint) words.push('npx vitest run', fileFilter(hint.file), '-t', nameFilter(hint.test));
  return words.join(' ');
}

function fileFilter(file: string): string {
  return printable(shellWord(shortPath(file).replace(/^-/, './-')));
}

/** The filter is a pattern, so a character that a terminal would act on can stand as its escape. */
function nameFilter(name: string): string {
  const literal = name.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);
  // In a pattern, \b is no backspace.
  const pattern = printable(literal.replaceAll('\b', String.raw`\x08`));
  // Vitest 5 matches the names with ` > ` between them, and Vitest 4 with a space.
  return shellWord(`^${pattern.replaceAll(/ >(?= )/g, '( >)?')}$`);
}
