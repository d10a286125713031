/** Finds the command, parses its arguments, and turns its errors into exit statuses. */
import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { parseArgs, type ParseArgsConfig } from 'node:util';
import { messageOf, UsageError } from '../support/errors.ts';
import { PACKAGE_DIR } from '../support/paths.ts';
import { type Arguments, BadArguments, type CliCommand } from './command.ts';

const EXIT_FAILED = 1;
const EXIT_BAD_USAGE = 2;

const FOLDER = new URL('commands/', import.meta.url);
/** `.ts` in a checkout and `.js` once built. */
const EXTENSION = extname(import.meta.url);

function commandNames(): string[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith(EXTENSION))
    .map((file) => file.slice(0, -EXTENSION.length))
    .toSorted();
}

async function load(name: string): Promise<CliCommand> {
  return ((await import(new URL(name + EXTENSION, FOLDER).href)) as { command: CliCommand })
    .command;
}

function helpFor(name: string, { summary, flags, operands }: CliCommand): string {
  const rows = Object.entries(flags).map(
    ([flag, { help, value }]) => `    ${`--${flag} ${value ?? ''}`.padEnd(22)} ${help}`,
  );
  return [`  ${`${name} ${operands ?? ''}`.padEnd(24)} ${summary}`, ...rows].join('\n');
}

async function usage(names: readonly string[]): Promise<string> {
  const commands = await Promise.all(names.map(async (name) => helpFor(name, await load(name))));
  return [
    'Usage: stuntrig <command> [flags]',
    '       stuntrig --help | --version',
    '',
    ...commands,
  ].join('\n');
}

function version(): string {
  const manifest = readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

function parse(command: CliCommand, args: string[]): Arguments {
  const options: ParseArgsConfig['options'] = { help: { type: 'boolean', short: 'h' } };
  for (const [flag, { value }] of Object.entries(command.flags)) {
    options[flag] = value === undefined ? { type: 'boolean' } : { type: 'string', multiple: true };
  }
  try {
    const allowPositionals = command.operands !== undefined;
    const { values, positionals } = parseArgs({ args, options, allowPositionals });
    const all = (flag: string): string[] => (values[flag] ?? []) as string[];
    const one = (flag: string): string | undefined => {
      if (all(flag).length > 1) throw new BadArguments(`--${flag} was given more than once.`);
      return all(flag)[0];
    };
    return { has: (flag) => flag in values, one, all, operands: positionals };
  } catch (error) {
    throw new BadArguments(messageOf(error));
  }
}

async function refuse(problem: string, names: readonly string[]): Promise<number> {
  console.error(`stuntrig: ${problem}\n\n${await usage(names)}`);
  return EXIT_BAD_USAGE;
}

function print(text: string): number {
  console.log(text);
  return 0;
}

/** Resolves to the exit status. */
export async function runCommandLine(argv: readonly string[]): Promise<number> {
  const [name, ...rest] = argv;
  const names = commandNames();
  if (name === undefined) return refuse('no command was given.', names);
  if (name === '--version') return print(version());
  if (name === '--help' || name === '-h') return print(await usage(names));
  if (!names.includes(name)) return refuse(`there is no command ${JSON.stringify(name)}.`, names);

  try {
    const command = await load(name);
    const args = parse(command, rest);
    return args.has('help') ? print(await usage([name])) : ((await command.run(args)) ?? 0);
  } catch (error) {
    if (error instanceof BadArguments) return refuse(error.message, [name]);
    const isSystemError = error instanceof Error && 'syscall' in error;
    if (!(error instanceof UsageError || isSystemError)) throw error;
    console.error(`stuntrig ${name}: ${error.message}`);
    return EXIT_FAILED;
  }
}
