/** Which command lines are ours: those that name an owned root and an engine's marker, in any order. */
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { inspect } from 'node:util';
import { UsageError } from '../../support/errors.ts';

export type OwnershipRule = (argv: readonly string[]) => boolean;

/** What can stand before a path within an argument: `--model=`, a list's comma, a shell's quote. */
const PATH_START = /(?<=^|[\s=,"']|file:\/\/)[^\s=,"']/gu;
/** PATH_MAX */
const LONGEST_PATH = 4096;
/** Another job's reclaim names the roots and the markers too. */
const RECLAIM_COMMAND = /(?:^|\s)reclaim\s.*--marker[\s=]/su;

function checkTexts(what: string, given: readonly string[] | undefined): string[] {
  if (!Array.isArray(given) || given.length === 0) {
    throw new UsageError(`At least one ${what} must be given, in an array: there is no default.`);
  }
  return Array.from(given, (text: unknown) => {
    if (typeof text === 'string' && text.trim() !== '') return text.trim();
    throw new UsageError(
      `A ${what} is ${inspect(text)}, but must be some text. Is a variable unset?`,
    );
  });
}

/** Absolute, or else a run of folder names that may stand anywhere in a path. */
function normalRoot(given: string): string {
  const expanded = given.replace(/^~(?=\/|$)/, () => homedir());
  const root = /^\.{0,2}(?:\/|$)/.test(expanded)
    ? posix.resolve(expanded)
    : posix.normalize(expanded);
  if (root !== '/') return root.replace(/\/$/, '');
  throw new UsageError(`The root ${inspect(given)} is the whole file system, which no job owns.`);
}

/** Only a slash or the argument's end ends a root: `/srv/e2e old` is another folder. */
function namesRoot(argument: string, root: string): boolean {
  if (!argument.includes(posix.basename(root))) return false;
  for (const { index } of argument.matchAll(PATH_START)) {
    const path = `${posix.normalize(argument.slice(index, index + LONGEST_PATH))}/`;
    if (path.startsWith(`${root}/`)) return true;
    if (!root.startsWith('/') && path.includes(`/${root}/`)) return true;
  }
  return false;
}

export function ruleFor(
  givenRoots: readonly string[],
  givenMarkers: readonly string[],
): OwnershipRule {
  const roots = checkTexts('root', givenRoots).map(normalRoot);
  const markers = checkTexts('marker', givenMarkers);
  return (argv) =>
    argv.some((argument) => markers.some((marker) => argument.includes(marker))) &&
    argv.some((argument) => roots.some((root) => namesRoot(argument, root))) &&
    !RECLAIM_COMMAND.test(argv.join(' '));
}
