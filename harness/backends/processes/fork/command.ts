/** Reads the script and its surroundings from the options of a child that has an IPC channel. */
import { basename, resolve } from 'node:path';
import { type Script, UsageError } from '../../../backend.ts';

/** As Node has normalised them. */
export interface ForkOptions {
  readonly file: string;
  readonly args: unknown[];
  readonly stdio?: unknown;
  readonly detached?: boolean;
  readonly cwd?: string | undefined;
  readonly envPairs?: readonly string[];
  readonly serialization?: 'json' | 'advanced' | undefined;
}

export interface Command {
  readonly script: Script;
  readonly cwd: string;
  readonly argv: string[];
  readonly execArgv: string[];
  readonly env: Record<string, string>;
}

/** Node's flags whose value may be the next argument. */
const TAKES_VALUE =
  /^(?:-[rC]|--(?:require|import|conditions|(?:experimental-)?loader|input-type|title|env-file|inspect-port|unhandled-rejections|disable-warning))$/;

export function hasIpc({ stdio }: Pick<ForkOptions, 'stdio'>): boolean {
  return Array.isArray(stdio) && stdio.includes('ipc');
}

export function commandOf(options: ForkOptions): Command {
  const args = options.args.slice(1).map(String);
  const cwd = resolve(options.cwd ?? '.');
  let at = 0;
  let source: string | undefined;
  for (; args[at]?.startsWith('-'); at++) {
    if (args[at] === '-e' || args[at] === '--eval') source = args[++at];
    else if (TAKES_VALUE.test(args[at]!)) at++;
  }
  const isNode =
    options.file === process.execPath || /^node(?:\.exe)?$/.test(basename(options.file));
  if (!isNode || (source ?? args[at]) === undefined) {
    throw new UsageError(
      `${options.file} was given an IPC channel, but during intercept() only a Node script can ` +
        'have one, since it runs in this process.',
    );
  }
  const file = resolve(cwd, args[at] ?? '');
  const pairs = (options.envPairs ?? []).map((it) => /^(.[^=]*)=(.*)$/s.exec(it)?.slice(1) ?? []);
  return {
    script: source === undefined ? { file } : { source, name: resolve(cwd, '[eval]') },
    cwd,
    argv: [
      process.execPath,
      ...(source === undefined ? [file, ...args.slice(at + 1)] : args.slice(at)),
    ],
    execArgv: args.slice(0, at),
    env: Object.fromEntries(pairs) as Record<string, string>,
  };
}
