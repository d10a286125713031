/** Tells whether a key of `replace` that has not matched yet still could. */
import type { ModuleSet } from './module-set.ts';

const LITERAL_REQUEST = /\b(?:require|import)\s*\(\s*(['"])([^'"\n]+)\1\s*\)/g;
const USUAL_REQUIRE =
  /\bimport\s*\{\s*createRequire\s*\}|\brequire\s*=\s*createRequire\(import\.meta\.url\)/g;
const ANY_REQUEST = /\brequire\b|createRequire|dlopen|getBuiltinModule|\bimport\s*\(/;

/** It errs towards yes: any mention of a way to load counts, but for a call that has been made. */
export function mayLoadMore({ sources, requests }: ModuleSet): boolean {
  const made = new Set([...requests].map((it) => `${it.importer}\0${it.specifier}`));
  return [...sources].some(([file, source]) => {
    const unused = source
      .replace(USUAL_REQUIRE, '')
      .replace(LITERAL_REQUEST, (call, _, specifier: string) =>
        made.has(`${file}\0${specifier}`) ? '' : call,
      );
    return ANY_REQUEST.test(unused);
  });
}
