/** The pieces of text that the viewer's page shares with the terminal. They need nothing of Node. */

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
