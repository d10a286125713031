import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { needs, PYTHON } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { slowTier } from '../support/tiers.ts';
import { CLEAN_ENV, PYTHON_DIR, run } from './support.ts';

const USERS_TEST = `
import programs, stuntrig

def test_builtin(rig):
    api = rig.use("transfer").api
    api.destroyAgent(api.createAgent("a"))

def test_race(explore):
    explore(programs.eviction())
`;

test('the Python package has the version of the kit', () => {
  const { version } = JSON.parse(readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8'));
  const project = readFileSync(join(PYTHON_DIR, 'pyproject.toml'), 'utf8');
  expect(project).toContain(`\nversion = "${version}"\n`);
});

test(
  'a wheel that pip builds from git works in a new venv, with no Node on the PATH',
  { timeout: 600_000 },
  async ({ skip }) => {
    slowTier(skip);
    needs(skip, 'python', 'git');
    const dir = scratchDir();
    const python = join(dir, 'venv', 'bin', 'python');
    const succeed = async (...command: string[]): Promise<void> => {
      const { hasPassed, output } = await run(command, dir, CLEAN_ENV);
      expect(hasPassed, output).toBe(true);
    };
    const git = (cwd: string, ...args: string[]): string =>
      execFileSync('git', args, { cwd, encoding: 'utf8' });

    const repository = join(dir, 'repository');
    const files = git(PACKAGE_DIR, 'ls-files', '-z', '-co', '--exclude-standard').split('\0');
    for (const file of files.filter(Boolean))
      cpSync(join(PACKAGE_DIR, file), join(repository, file));
    git(repository, 'init', '-q');
    git(repository, 'add', '.');
    git(
      repository,
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@invalid',
      'commit',
      '-qm',
      'All',
    );

    await succeed(PYTHON, '-m', 'venv', 'venv');
    const url = `git+file://${repository}#subdirectory=harness/pytest`;
    await succeed(python, '-m', 'pip', 'wheel', '--no-deps', '--wheel-dir=wheels', url);
    await succeed(python, '-m', 'pip', 'install', `wheels/${readdirSync(join(dir, 'wheels'))[0]}`);

    const project = join(dir, 'project');
    writeFiles(project, { 'test_it.py': USERS_TEST });
    cpSync(join(import.meta.dirname, 'suite', 'programs.py'), join(project, 'programs.py'));
    const env = { ...CLEAN_ENV, PATH: join(dir, 'venv', 'bin') };
    const { output } = await run([python, '-m', 'pytest', '--stuntrig'], project, env);
    expect(output).toMatch(/stuntrig: fake mode[^]*programs\.py:[^]*1 failed, 1 passed/);
    const view = await run([python, '-m', 'stuntrig', 'view'], project, env);
    expect(view.output).toMatch(/^file:.*\.html$/m);
  },
);
