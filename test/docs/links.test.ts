import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { PAGES, proseOf } from './pages.ts';

/** Its links within the project, as paths from the checkout. */
function linksOf(page: string): { path: string; anchor: string | undefined }[] {
  const prose = proseOf(page).replaceAll(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    path: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

/** As GitHub makes them from the headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test.for(PAGES)('the links of %s lead somewhere', (page) => {
  const broken = linksOf(page).filter(
    ({ path, anchor }) =>
      !existsSync(join(PACKAGE_DIR, path)) || (anchor && !anchorsOf(path).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README links every page of the manual', () => {
  const linked = linksOf('README.md').map((link) => link.path);
  // Each fake's list of exports is linked from the page on the ABI.
  const manual = PAGES.filter((page) => page.startsWith('docs') && !dirname(page).endsWith('abi'));
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});
