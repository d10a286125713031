/** What the commands that install something have in common. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { INSTALL_FOLDER, nearestWith } from '../hardware/installed.ts';
import { UsageError } from '../support/errors.ts';

/** The install folder of the project around the working directory, made if need be. */
export function openInstallDir(): string {
  if (process.platform !== 'linux') {
    throw new UsageError('Hardware mode runs on Linux only. Fake mode needs no setup.');
  }
  const dir = join(nearestWith('package.json', process.cwd()) ?? process.cwd(), INSTALL_FOLDER);
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, '.gitignore'), '*\n');
  return dir;
}

/** Whether the program exists and accepts these arguments. */
export function works(program: string, ...args: string[]): boolean {
  return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
}

/** Runs a program whose output the user should see. If it fails, `failure` is the message. */
export function runVisibly(program: string, args: readonly string[], failure: string): void {
  const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
  if (status !== 0) throw new UsageError(error ? `${failure} (${error.message})` : failure);
}
