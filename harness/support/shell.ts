/** Quotes text so that a shell takes it as one word. */

/** One word of a POSIX shell command. */
export function shellWord(text: string): string {
  return /^[\w./=:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** What PowerShell or cmd acts on between double quotes. A last `$` starts no variable. */
const ACTIVE_IN_QUOTES = /[`"“”„%!]|\$(?!$)/;

/** One word for PowerShell, written so that cmd reads it alike wherever that is possible. */
export function windowsWord(text: string): string {
  if (/^\w[\w./-]*$/.test(text)) return text;
  return ACTIVE_IN_QUOTES.test(text) ? powerShellString(text) : `"${text}"`;
}

/** PowerShell takes curly quotes for straight ones. */
export function powerShellString(text: string): string {
  return `'${text.replaceAll(/['‘’‚‛]/g, '$&$&')}'`;
}
