/** Checks a caller's options, and gathers what every run of one sweep shares. */
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readSettings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { shortPath } from '../../support/paths.ts';
import {
  checkChoice,
  checkInteger,
  checkValue,
  optional,
  wrongValue,
} from '../../support/schema.ts';
import { readablePaths } from './readable.ts';
import type { RunConfig } from './run-config.ts';
import { ARGV, checkScenario, type SweepScenario, TEXT } from './scenario.ts';
import { readScenario } from './scenario-file.ts';
import { type LaunchOptions, locateSupervisor } from './supervisor.ts';

export interface SandboxOptions {
  /** The scenario, or its file. */
  readonly scenario: SweepScenario | string | URL;
  /** The program and its arguments, in which `{name}` is that decoy's pid. */
  readonly command: readonly string[];
  /** Where it starts. Default: the working folder. */
  readonly cwd?: string | undefined;
  /** Default: `process.env`. */
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** Ends every sandbox, and rejects. */
  readonly signal?: AbortSignal | undefined;
}

export interface SweepOptions extends SandboxOptions {
  /** Tries only the point with this `id`. */
  readonly point?: string | undefined;
  /** How many sandboxes run at once. Default: one per processor, up to 8. */
  readonly jobs?: number | undefined;
  /** Also tries bystanders with a near-miss command line. Default: `STUNTRIG_STRICT`. */
  readonly strict?: boolean | undefined;
}

export const SANDBOX_FIELDS = ['scenario', 'command', 'cwd', 'env', 'signal'];
export const SWEEP_FIELDS = [...SANDBOX_FIELDS, 'point', 'jobs', 'strict'];

const MOST_DEFAULT_JOBS = 8;

export interface SweepJob extends RunConfig, LaunchOptions {
  readonly file: string | undefined;
  readonly jobs: number;
  readonly strict: boolean;
}

async function load(given: SweepOptions['scenario']): Promise<Pick<SweepJob, 'file' | 'scenario'>> {
  const file = given instanceof URL ? shortPath(fileURLToPath(given)) : given;
  return typeof file === 'string'
    ? { file, scenario: await readScenario(file) }
    : { file: undefined, scenario: checkScenario(file) };
}

export async function prepare(options: SweepOptions): Promise<SweepJob> {
  const { command, point, signal, env = process.env } = options;
  checkValue('command', command, ARGV);
  checkValue('point', point, optional(TEXT));
  if (point === '') throw wrongValue('point', 'the id of a point', point);
  checkInteger('jobs', options.jobs, 1);
  checkChoice('strict', options.strict, [true, false]);
  const strict = options.strict ?? readSettings().strict;
  const cwd = resolve(options.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`cwd is ${cwd}, which is no folder.`);
  }
  const { file, scenario } = await load(options.scenario);
  const readable = readablePaths(scenario, command, cwd, env);
  const jobs = options.jobs ?? Math.min(availableParallelism(), MOST_DEFAULT_JOBS);
  const supervisor = locateSupervisor();
  return { scenario, command, readable, point, supervisor, cwd, env, signal, file, jobs, strict };
}
