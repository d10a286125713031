/** The real side needs only Node and POSIX, so its tests run in either mode. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { test as base } from 'vitest';
import { createRig, type Rig, sessionBackend, type SessionStandIn } from 'stuntrig';
import { needs } from '../../support/prerequisites.ts';

export const test = base.extend<{ rig: Rig; sessions: SessionStandIn }>({
  rig: async ({ skip }, use) => {
    needs(skip, 'posix');
    const rig = createRig({ mode: 'hardware', skip });
    await use(rig);
    await rig.close();
  },
  sessions: async ({ rig }, use) => use(await rig.use(sessionBackend)),
});

export function fixture(name: string): string {
  return fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
}

/** A plan for fixtures/host.mjs. */
export function planFor(...misbehaviour: string[]) {
  return { agentName: 'test', command: [process.execPath, fixture('host.mjs'), ...misbehaviour] };
}

/** Whether the pid is in the process table, be it as a zombie. */
export function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** For an orphan, which only init can reap. */
export function isRunning(pid: number): boolean {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return exists(pid);
  }
}
