/** The workflow in the manual. */
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { readSettings, unknownVariables } from '../../harness/core/settings.ts';
import { blocksOf } from './pages.ts';
import { needs } from '../support/prerequisites.ts';
import { stuntrig } from '../hardware/support.ts';

const workflow = blocksOf('docs/hardware/ci.md').find(({ language }) => language === 'yaml')!.code;

function actionlint(): void {
  if (spawnSync('actionlint', ['-version']).status === 0) return;
  throw new Error('actionlint is not on the PATH. Install it from conda-forge.');
}

test('actionlint accepts it', ({ skip }) => {
  needs(skip, actionlint);
  const { status, stdout } = spawnSync('actionlint', ['-'], { input: workflow, encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

test('its settings and flags exist', () => {
  const pairs = [...workflow.matchAll(/(STUNTRIG_\w+): ([\w-]*)/g)];
  const env = Object.fromEntries(pairs.map(([, name, value]) => [name, value]));
  expect(unknownVariables(env)).toEqual([]);
  expect(readSettings(env)).toMatchObject({ mode: 'hardware', devices: [0, 1] });

  const commands = [...workflow.matchAll(/npx stuntrig (\w+) (.*--.*)/g)];
  expect(commands.map(([, name]) => name)).toEqual(['soak', 'reclaim', 'preflight']);
  for (const [, name, rest] of commands) {
    const help = stuntrig([name!, '--help']).stdout;
    for (const flag of rest!.match(/--[\w-]+/g)!) expect(help).toContain(`${flag} `);
  }
});

test("each job on GitHub's machines prepares the sandbox before its tests", () => {
  const jobs = workflow.split(/^ {2}(?=\w+:$)/m).filter((job) => job.includes('runs-on: ubuntu'));
  expect(jobs).toHaveLength(3);
  for (const job of jobs) {
    expect(job).toMatch(
      /ubuntu-24\.04[^]*npm ci[^]*apparmor_restrict_unprivileged_userns=0[^]*stuntrig build[^]*vitest run/,
    );
  }
});
