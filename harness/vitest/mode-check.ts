/** The plugin's global setup: at the end of a run, reports the names in the mode that met no backend. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject, Vitest } from 'vitest/node';
import { readSettings } from '../core/settings.ts';
import { MATCHES_VARIABLE, matchesIn } from '../settings/mode-matches.ts';
import { leavesFake, ownNames, unmatchedText } from '../settings/mode-names.ts';

export function setup({ vitest, config }: TestProject): (() => Promise<void>) | undefined {
  // The first project that has the plugin serves them all.
  if (config.env?.[MATCHES_VARIABLE] !== undefined) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'stuntrig-modes-'));
  const file = join(folder, 'matches');
  writeFileSync(file, '');
  for (const project of vitest.projects) {
    project.config.env = { ...project.config.env, [MATCHES_VARIABLE]: file };
  }
  return async () => {
    const matched = matchesIn(file);
    rmSync(folder, { recursive: true });
    await judgeRun(vitest, matched);
  };
}

async function judgeRun(vitest: Vitest, matched: readonly string[]): Promise<void> {
  const isWhole = await ranEverything(vitest);
  const complaints = new Set<string>();
  for (const { config } of vitest.projects) {
    const modes = readSettings({ ...process.env, ...vitest.config.env, ...config.env });
    for (const name of ownNames(modes).filter((it) => !matched.includes(it))) {
      complaints.add(unmatchedText(name, isWhole ? 'this run' : 'the tests that were selected'));
      if (isWhole && leavesFake(modes, name)) process.exitCode ||= 1;
    }
  }
  for (const complaint of complaints) vitest.logger.error(complaint);
}

/** A part of a suite may well leave out the files that have the backend. */
async function ranEverything(vitest: Vitest): Promise<boolean> {
  const { watch, shard, testNamePattern, project, tagsFilter } = vitest.config;
  if (watch || shard || testNamePattern || project?.length || tagsFilter?.length) return false;
  const modules = vitest.state.getTestModules();
  // `vitest list` collects tests and runs none.
  if (modules.some((it) => [...it.children.allTests('pending')].length > 0)) return false;
  return modules.length >= (await vitest.globTestSpecifications()).length;
}
