/** The project's Markdown pages, and their fenced blocks. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';

export interface Block {
  readonly language: string;
  /** The word after the language, if there is one. */
  readonly mark: string | undefined;
  readonly line: number;
  readonly code: string;
}

const FENCED = /^( *)```(\S*)(?: +(\S+))? *\n([^]*?)^\1```$/gm;

function pagesIn(folder: string): string[] {
  const files = readdirSync(join(PACKAGE_DIR, folder), { recursive: true, encoding: 'utf8' });
  return files.filter((file) => file.endsWith('.md')).map((file) => join(folder, file));
}

/** Relative to the checkout. */
export const PAGES = ['README.md', ...pagesIn('docs'), ...pagesIn('examples')];

const textOf = (page: string) =>
  readFileSync(join(PACKAGE_DIR, page), 'utf8').replaceAll('\r\n', '\n');

export const proseOf = (page: string) => textOf(page).replaceAll(FENCED, '');

export function blocksOf(page: string): Block[] {
  const text = textOf(page);
  return [...text.matchAll(FENCED)].map(({ 2: language, 3: mark, 4: code, index }) => ({
    language: language!,
    mark,
    line: text.slice(0, index).split('\n').length,
    code: code!,
  }));
}
