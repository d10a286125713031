/** The shell commands that a report offers: one runs a Vitest test again, one opens its trace. */
import { shortPath } from '../support/paths.ts';
import { powerShellString, shellWord, windowsWord } from '../support/shell.ts';
import { printable } from '../support/text.ts';

/** The test that a run was part of. */
export interface ReplayHint {
  readonly file: string;
  /** The names of its suites and its own, outermost first, with ` > ` between them. */
  readonly test: string;
  /** For another runner than Vitest: the commands that run the test again and that start the kit. */
  readonly commands?: { readonly test: string; readonly kit: string } | undefined;
}

type Shell = 'posix' | 'powershell';

/** Git Bash and MSYS2 set `MSYSTEM`. Nothing tells cmd from PowerShell, since npx runs under cmd. */
const USERS_SHELL: Shell =
  process.platform === 'win32' && !process.env['MSYSTEM'] ? 'powershell' : 'posix';

export function replayCommand(
  variables: Readonly<Record<string, string>>,
  hint: ReplayHint | undefined,
  shell: Shell = USERS_SHELL,
): string {
  const entries = Object.entries(variables);
  const run = hint
    ? [
        hint.commands?.test ??
          `npx vitest run ${fileArgument(hint.file, shell)} -t ${nameFilter(hint.test, shell)}`,
      ]
    : [];
  if (shell === 'posix') {
    return [...entries.map(([name, value]) => `${name}=${shellWord(value)}`), ...run].join(' ');
  }
  const set = entries.map(([name, value]) => `$env:${name}=${powerShellString(value)}`);
  // The variable would outlast the command, and turn every later search into this one run.
  const unset = hint ? entries.map(([name]) => `$env:${name}=$null`) : [];
  return [...set, ...run, ...unset].join('; ');
}

export function traceLine(file: string, hint: ReplayHint | undefined): string {
  return `Trace: ${hint?.commands?.kit ?? 'npx stuntrig'} view ${fileArgument(file)}`;
}

export function fileArgument(file: string, shell: Shell = USERS_SHELL): string {
  const quote = shell === 'posix' ? shellWord : windowsWord;
  return printable(quote(shortPath(file).replace(/^-/, './-')));
}

/** The filter is a pattern, so a character that a terminal or a shell would act on can stand as its escape. */
function nameFilter(name: string, shell: Shell): string {
  const literal = name.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);
  // In a pattern, \b is no backspace.
  const escaped = printable(literal.replaceAll('\b', String.raw`\x08`));
  // Vitest 5 matches the names with ` > ` between them, and Vitest 4 with a space.
  const pattern = escaped.replaceAll(/ >(?= )/g, '( >)?');
  if (shell === 'posix') return shellWord(`^${pattern}$`);
  const inert = pattern.replaceAll(/\\\$|[`"“”„%!]/g, (text) => unicodeEscape(text.at(-1)!));
  // PowerShell passes the quotes on only if a word has a space, and without them npx.cmd loses `^`.
  return windowsWord(`^${inert}${inert.includes(' ') ? '' : ' {0}'}$`);
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
