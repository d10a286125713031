/**
 * Node's own ways to start a process, taken at load, since a fake process table can replace them.
 * The reaper imports this file, so it loads with the kit, before any test can have done that.
 */
import childProcess from 'node:child_process';

export const realSpawn: typeof childProcess.spawn = childProcess.spawn;
export const realSpawnSync: typeof childProcess.spawnSync = childProcess.spawnSync;
