/** Finds the command that starts a host. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../../../backend.ts';

/** A program and its arguments. */
export type HostCommand = readonly string[];

const SHELL = '/bin/sh';

/** Only stuntrig's checkout has it, so a user's hardware run can never fall back on an echo. */
const EXAMPLE_ADAPTER = fileURLToPath(
  new URL('../../../../examples/session-lifecycle/adapter.mjs', import.meta.url),
);
const ADAPTER_LIBRARY = 'nemo-fabric-adapters-common';
const REMEDY =
  "Set STUNTRIG_SESSION_HOST to a command that serves NeMo Fabric's lifecycle protocol, such as " +
  '`node adapter.js`.';

export function toCommand(given: string | HostCommand): HostCommand {
  return typeof given === 'string' ? [SHELL, '-c', given] : given;
}

/** Whether plans with no command of their own get the example's adapter, which obeys scripts. */
export function usesExampleAdapter(setting: string | undefined): boolean {
  return setting === undefined && existsSync(EXAMPLE_ADAPTER);
}

/** `setting` is `STUNTRIG_SESSION_HOST`. When it is set, nothing else is tried. */
export function locateHost(setting: string | undefined): HostCommand {
  if (setting !== undefined) return toCommand(setting);
  if (!usesExampleAdapter(setting)) {
    throw new UsageError(`Hardware mode needs a session host, and none is given. ${REMEDY}`);
  }
  const folders = createRequire(EXAMPLE_ADAPTER).resolve.paths(ADAPTER_LIBRARY) ?? [];
  if (!folders.some((folder) => existsSync(join(folder, ADAPTER_LIBRARY)))) {
    throw new UsageError(`The example's session host needs ${ADAPTER_LIBRARY}. Run \`npm ci\`.`);
  }
  return [process.execPath, EXAMPLE_ADAPTER];
}

/** Says which host would run, without running it. Throws, with the remedy, if it could not. */
export function describeHost(setting: string | undefined): string {
  locateHost(setting);
  if (setting === undefined) return `the example's adapter, on ${ADAPTER_LIBRARY}`;
  const refuse = (cause: string): never => {
    throw new UsageError(
      `STUNTRIG_SESSION_HOST is ${JSON.stringify(setting)}, ${cause}. ${REMEDY}`,
    );
  };
  if (spawnSync(SHELL, ['-n', '-c', setting]).status !== 0) refuse(`which ${SHELL} cannot parse`);
  // Anything but a plain first word would have to be run to learn what it names.
  const program = /^[\w./+@-]+(?=\s|$)/.exec(setting)?.[0];
  if (program !== undefined && spawnSync(SHELL, ['-c', 'command -v "$0"', program]).status !== 0) {
    refuse(`but there is no program ${program}`);
  }
  return setting;
}
