/** The sandbox's private /tmp would hide a project stored there, so what a run needs is put back. */
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { PACKAGE_DIR } from '../../support/paths.ts';
import type { SweepScenario } from './scenario.ts';

const SEARCH_PATHS = ['PATH', 'NODE_PATH', 'PYTHONPATH', 'LD_LIBRARY_PATH', 'HOME', 'VIRTUAL_ENV'];
const TOP_OF_PATH = /^\/(?:tmp|var\/tmp|dev\/shm)\/[^/]+/;
const PATH_IN_TEXT = /\/(?:tmp|var\/tmp|dev\/shm)\/[^\s:;,'"`()<>|&]+/g;

function withTarget(path: string): string[] {
  try {
    return [path, realpathSync.native(path)];
  } catch {
    return [path];
  }
}

/** Whole top-level entries, since a script's imports and `node_modules` lie around and above it. */
export function readablePaths(
  { decoys, readable = [] }: SweepScenario,
  command: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): string[] {
  const words = [
    ...command,
    ...decoys.flatMap((decoy) => (decoy.run ? decoy.argv : (decoy.opens ?? []))),
    ...SEARCH_PATHS.flatMap((name) => env[name]?.split(':') ?? []),
  ];
  const mentioned = words.flatMap((word) => word.match(PATH_IN_TEXT) ?? []);
  const tops = [cwd, 'node_modules', PACKAGE_DIR, ...readable, ...words, ...mentioned]
    .flatMap((path) => withTarget(resolve(cwd, path)))
    .flatMap((path) => TOP_OF_PATH.exec(path) ?? []);
  return [...new Set(tops)];
}
