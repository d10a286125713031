/** What a file in `commands/` exports as `command`. The file's name is the command's. */

export interface Flag {
  readonly help: string;
  /** What its value is called in the help, such as `FILE`. Without this it takes none. */
  readonly value?: string;
}

export interface Arguments {
  has(flag: string): boolean;
  /** The flag's value. Refuses a flag that was given twice. */
  one(flag: string): string | undefined;
  all(flag: string): readonly string[];
  readonly operands: readonly string[];
}

export interface CliCommand {
  readonly summary: string;
  readonly flags: Readonly<Record<string, Flag>>;
  /** What follows the flags, for the help. Without this the command takes nothing there. */
  readonly operands?: string;
  /** May give an exit status. A `UsageError` exits with 1, and `BadArguments` with 2. */
  run(args: Arguments): number | void | Promise<number | void>;
}

/** The command line itself is wrong. */
export class BadArguments extends Error {}
