/** The table of commands, and the parsing that they share. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs, type ParseArgsConfig } from 'node:util';
import { messageOf, UsageError } from '../core/errors.ts';
import { PACKAGE_DIR } from '../core/paths.ts';
import { build } from './build.ts';
import { setup } from './setup.ts';

interface Command {
  readonly summary: string;
  /** Its flags, each with a line of help. */
  readonly flags: Readonly<Record<string, string>>;
  run(flags: ReadonlySet<string>): void | Promise<void>;
}

const COMMANDS: ReadonlyMap<string, Command> = new Map([
  [
    'build',
    {
      summary: 'Compile the native addon that hardware mode needs',
      flags: { force: 'compile even if the addon is up to date' },
      run: (flags) => build(flags.has('force')),
    },
  ],
  [
    'setup',
    {
      summary: "Build the addon, install NVIDIA's NIXL from PyPI, and check that both load",
      flags: { force: 'build and install again' },
      run: (flags) => setup(flags.has('force')),
    },
  ],
]);

const EXIT_FAILED = 1;
const EXIT_BAD_USAGE = 2;

function help(): string {
  const lines = [...COMMANDS].flatMap(([name, { summary, flags }]) => [
    `  ${name.padEnd(12)}${summary}`,
    ...Object.entries(flags).map(([flag, text]) => `    ${`--${flag}`.padEnd(10)}${text}`),
  ]);
  return [
    'Usage: stuntrig <command> [flags]',
    '       stuntrig --help | --version',
    '',
    ...lines,
  ].join('\n');
}

function version(): string {
  const manifest = readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

function parseFlags(command: Command, args: string[]): Set<string> {
  const options: ParseArgsConfig['options'] = {};
  for (const flag of Object.keys(command.flags)) options[flag] = { type: 'boolean' };
  return new Set(Object.keys(parseArgs({ args, options }).values));
}

function refuse(problem: string): number {
  console.error(`stuntrig: ${problem}\n\n${help()}`);
  return EXIT_BAD_USAGE;
}

/** Resolves to the exit status. */
export async function runCommandLine(argv: readonly string[]): Promise<number> {
  const [name, ...args] = argv;
  if (name === '--version' || argv.includes('--help') || argv.includes('-h')) {
    console.log(name === '--version' ? version() : help());
    return 0;
  }
  if (name === undefined) return refuse('no command was given.');
  const command = COMMANDS.get(name);
  if (command === undefined) return refuse(`there is no command ${JSON.stringify(name)}.`);

  let flags: Set<string>;
  try {
    flags = parseFlags(command, args);
  } catch (error) {
    return refuse(messageOf(error));
  }
  try {
    await command.run(flags);
    return 0;
  } catch (error) {
    const isSystemError = error instanceof Error && 'syscall' in error;
    if (!(error instanceof UsageError || isSystemError)) throw error;
    console.error(`stuntrig ${name}: ${error.message}`);
    return EXIT_FAILED;
  }
}
