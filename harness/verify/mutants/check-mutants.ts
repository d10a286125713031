/** Proves that a scenario can fail: it must pass on a file, and fail on each edited copy of it. */
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { type FailureKind, RigFailure } from '../../core/errors.ts';
import type { Rig } from '../../core/rig/rig.ts';
import type { RigOptions } from '../../create-rig.ts';
import type { ExploreOptions } from '../../explore/search/options.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { shortPath } from '../../support/paths.ts';
import { checkFields, checkFunction, checkInteger } from '../../support/schema.ts';
import { count, printable, table } from '../../support/text.ts';
import { checkSyntax, Copy, removeOrphans } from './copy.ts';
import { applyEdits, type Edit } from './edits.ts';
import { type MutantVerdict, runExplored, runPlain } from './trial.ts';

interface MutantTrial<Subject> {
  /** It gets what `load` returned, or for a script its path, and a fresh rig. */
  readonly scenario?: (subject: Subject, rig: Rig) => unknown;
  /** Searches the scenario's schedules, with these options, instead of running it once. */
  readonly explore?: ExploreOptions | boolean;
}

/** One edit, or several that belong together. It may bring its own `scenario` and `explore`. */
export type Mutant<Subject> = MutantTrial<Subject> & {
  readonly name: string;
  /** The scenario must fail with this kind, among any others. */
  readonly kind: FailureKind;
} & (Edit | { readonly edits: readonly Edit[] });

export interface MutantsOptions<Subject> extends MutantTrial<Subject>, RigOptions {
  readonly file: string | URL;
  /** Loads a module: `(path) => import(path)`, written in the test so that its runner compiles it. */
  readonly load?: (path: string) => Subject | Promise<Subject>;
  readonly mutants: readonly Mutant<Subject>[];
  /** A plain scenario that takes longer counts as a `deadlock`. Default: 2,000. */
  readonly timeoutMs?: number;
}

export interface MutantResult {
  readonly name: string;
  /** Every kind with which the scenario failed. */
  readonly kinds: readonly FailureKind[];
  readonly report: string;
}

const FIELDS = ['file', 'load', 'scenario', 'explore', 'mutants', 'timeoutMs', 'mode', 'skip'];
const MUTANT_FIELDS = ['name', 'kind', 'find', 'replace', 'edits', 'scenario', 'explore'];
const DEFAULT_TIMEOUT_MS = 2000;

export async function checkMutants<Subject = string>(
  options: MutantsOptions<Subject>,
): Promise<MutantResult[]> {
  checkOptions(options);
  const { file: given, mutants } = options;
  const file =
    given instanceof URL || given.startsWith('file:') ? fileURLToPath(given) : path.resolve(given);
  const source = fs.readFileSync(file, 'utf8');
  const texts = mutants.map((it) => applyEdits(source, 'edits' in it ? it.edits : [it], it.name));
  removeOrphans(path.dirname(file));

  const original = await load(options, file, 'The original');
  for (const mutant of distinctTrials(options)) {
    const { kinds, report } = await runTrial(options, mutant, original, undefined);
    if (kinds.length === 0) continue;
    throw new RigFailure(
      kinds,
      `The scenario fails on the original ${shortPath(file)}.\n\n${report}`,
    );
  }

  const results: MutantResult[] = [];
  for (const [index, mutant] of mutants.entries()) {
    const copy = new Copy(file, texts[index]!);
    try {
      const subject = await load(options, copy.path, `Mutant "${mutant.name}"`);
      // A module is in memory by now, so not even a killed process leaves its copy behind.
      if (Object.prototype.toString.call(subject) === '[object Module]') copy.remove();
      const { kinds, report } = await runTrial(options, mutant, subject, mutant.kind);
      const renamed = report.replaceAll(path.basename(copy.path), path.basename(file));
      results.push({ name: mutant.name, kinds, report: renamed });
    } finally {
      copy.remove();
    }
  }
  return judge(file, mutants, results);
}

async function load<Subject>(
  options: MutantsOptions<Subject>,
  file: string,
  what: string,
): Promise<Subject> {
  try {
    if (options.load) return await loadModule(options.load, file);
    checkSyntax(file);
    return file as Subject;
  } catch (error) {
    throw new UsageError(`${what} does not load: ${messageOf(error)}`, { cause: error });
  }
}

/** A loader that reads or requires needs the path, so the URL comes second. */
async function loadModule<Subject>(
  loader: (path: string) => Subject | Promise<Subject>,
  file: string,
): Promise<Subject> {
  try {
    return await loader(file);
  } catch (error) {
    if (!isMisreadAsUrl(file, error)) throw error;
    return loader(pathToFileURL(file).href);
  }
}

/** `import()` takes a path for a URL, in which `C:` is a scheme and `#`, `?` and `%` are syntax. */
function isMisreadAsUrl(file: string, error: unknown): boolean {
  const { code } = Object(error) as NodeJS.ErrnoException;
  if (code === 'ERR_UNSUPPORTED_ESM_URL_SCHEME') return true;
  return /[#?%]/.test(file) && (error instanceof URIError || String(code).startsWith('ERR_'));
}

function distinctTrials<Subject>({ mutants }: MutantsOptions<Subject>): Mutant<Subject>[] {
  const same = (a: Mutant<Subject>, b: Mutant<Subject>): boolean =>
    a.scenario === b.scenario && isDeepStrictEqual(a.explore, b.explore);
  return mutants.filter((it, at) => mutants.findIndex((other) => same(it, other)) === at);
}

function runTrial<Subject>(
  options: MutantsOptions<Subject>,
  mutant: Mutant<Subject>,
  subject: Subject,
  wanted: FailureKind | undefined,
): Promise<MutantVerdict> {
  const { mode, skip, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const scenario = (rig: Rig): unknown => (mutant.scenario ?? options.scenario)!(subject, rig);
  const explore = mutant.explore ?? options.explore ?? false;
  return explore === false
    ? runPlain(scenario, { mode, skip }, timeoutMs)
    : runExplored(scenario, { mode, skip }, explore === true ? {} : explore, wanted);
}

function judge<Subject>(
  file: string,
  mutants: readonly Mutant<Subject>[],
  results: MutantResult[],
): MutantResult[] {
  const rows = results.map(({ name, kinds }, index) => {
    const { kind } = mutants[index]!;
    const outcome = kinds.includes(kind) ? 'caught' : kinds.length > 0 ? 'WRONG KIND' : 'SURVIVED';
    return [name, kind, kinds.join(', ') || '-', outcome];
  });
  const missed = results.filter((_, index) => rows[index]![3] !== 'caught');
  const caught = `${results.length - missed.length} of ${count(results.length, 'mutant')} caught`;
  const lines = table([['mutant', 'expected', 'got', 'result'], ...rows]);
  const text = [`${printable(shortPath(file))}: ${caught}`, ...lines].join('\n');
  if (missed.length > 0) {
    const reports = missed
      .filter((it) => it.report)
      .map((it) => `${printable(it.name)}:\n${it.report}`);
    throw new RigFailure(
      ['mutant-survived'],
      [`mutant-survived: ${text}`, ...reports].join('\n\n'),
    );
  }
  console.log(text);
  return results;
}

function checkOptions<Subject>(options: MutantsOptions<Subject>): void {
  checkFields('The argument of checkMutants', options, FIELDS);
  checkInteger('checkMutants: timeoutMs', options.timeoutMs, 1);
  if (typeof options.file !== 'string' && !(options.file instanceof URL)) {
    throw new UsageError('checkMutants needs a `file`, as a path or a URL.');
  }
  if (!Array.isArray(options.mutants) || options.mutants.length === 0) {
    throw new UsageError('checkMutants needs at least one entry in `mutants`.');
  }
  for (const mutant of options.mutants as readonly Mutant<Subject>[]) {
    checkFields('A mutant', mutant, MUTANT_FIELDS);
    if (typeof mutant.name !== 'string' || typeof mutant.kind !== 'string') {
      throw new UsageError('Each mutant needs a `name`, and the `kind` of failure that it causes.');
    }
    checkFunction(`The scenario of mutant "${mutant.name}"`, mutant.scenario ?? options.scenario);
  }
}
