/** The workflow in the manual. */
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { readSettings, unknownVariables } from '../../harness/core/settings.ts';
import { blocksOf } from '../docs/pages.ts';
import { needs } from '../support/prerequisites.ts';
import { stuntrig } from './support.ts';

const workflow = blocksOf('docs/onboard.md').find(({ language }) => language === 'yaml')!.code;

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
  expect(commands.map(([, name]) => name)).toEqual(['reclaim', 'preflight']);
  for (const [, name, rest] of commands) {
    const help = stuntrig([name!, '--help']).stdout;
    for (const flag of rest!.match(/--[\w-]+/g)!) expect(help).toContain(`${flag} `);
  }
});
