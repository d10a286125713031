/** `stuntrig view` */
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readSettings } from '../../core/settings.ts';
import { TRACE_SUFFIX, traceFolder } from '../../report/trace/test-traces.ts';
import { UsageError } from '../../support/errors.ts';
import { shortPath } from '../../support/paths.ts';
import { printable } from '../../support/text.ts';
import { pageOf } from '../../viewer/html.ts';
import { readTrace } from '../../viewer/read.ts';
import { type Arguments, BadArguments, type CliCommand } from '../command.ts';

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

function newestIn(folder: string): string {
  const [newest] = (isFolder(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(TRACE_SUFFIX))
    .map((name) => ({ file: join(folder, name), writtenMs: statSync(join(folder, name)).mtimeMs }))
    .toSorted((a, b) => b.writtenMs - a.writtenMs);
  if (newest) return newest.file;
  const where = printable(shortPath(folder));
  throw new UsageError(
    `There is no trace in ${where}. A test that fails writes one; or name a file.`,
  );
}

function isSameFile(a: string, b: string): boolean {
  const [first, second] = [statSync(a), statSync(b, { throwIfNoEntry: false })];
  return first.dev === second?.dev && first.ino === second.ino;
}

async function run(args: Arguments): Promise<void> {
  const [given, ...more] = args.operands;
  const out = args.one('out');
  if (more.length > 0) throw new BadArguments('give one trace at a time.');
  if (given === '' || out === '') throw new BadArguments("a file's name is empty.");
  const source = given ?? traceFolder(readSettings());
  const file = given === undefined || isFolder(source) ? newestIn(source) : source;
  const page = pageOf(await readTrace(file));
  if (out === '-') return void process.stdout.write(page);

  const target = out ?? `${file.replace(/\.json$/i, '')}.html`;
  if (isSameFile(file, target)) throw new BadArguments('--out names the trace itself.');
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, page);
  console.log(pathToFileURL(target).href);
}

export const command: CliCommand = {
  summary: "Turn a failure's trace into one HTML page; by default the newest trace",
  operands: '[TRACE]',
  flags: {
    out: {
      value: 'FILE',
      help: 'where the page goes, or - to print it; default: beside the trace',
    },
  },
  run,
};
