/** Runs the built command in a project of its own. */
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test as base } from 'vitest';
import {
  ADDON_FILE,
  ADDON_FOLDER,
  ADDON_STAMP,
  hashNativeSources,
  locateAddon,
  NATIVE_SOURCE_DIR,
} from '../../harness/hardware/addon.ts';
import { locateNixl, NIXL_WHEEL } from '../../harness/backends/transfer/real/library.ts';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { needs } from '../support/prerequisites.ts';

class Project {
  readonly dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'stuntrig project ')));
  readonly installDir = join(this.dir, '.stuntrig');
  /** A PATH with nothing on it but what `script` puts there. */
  readonly bin = join(this.dir, 'bin');

  constructor() {
    fs.writeFileSync(join(this.dir, 'package.json'), '{}');
    fs.mkdirSync(this.bin);
  }

  run(args: string[], env: Record<string, string | undefined> = { PATH: this.bin }) {
    const main = join(PACKAGE_DIR, 'dist', 'cli', 'main.js');
    return spawnSync(process.execPath, [main, ...args], { cwd: this.bin, env, encoding: 'utf8' });
  }

  script(name: string, body: string): void {
    fs.writeFileSync(join(this.bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  }

  /** Puts an addon in place as a build would: a copy of this one, or an empty file. */
  addAddon(original?: string): void {
    const file = join(this.installDir, ADDON_FOLDER, ADDON_FILE);
    fs.mkdirSync(dirname(file), { recursive: true });
    if (original === undefined) fs.writeFileSync(file, '');
    else fs.cpSync(dirname(original), dirname(file), { recursive: true });
    fs.writeFileSync(join(this.installDir, ADDON_FOLDER, ADDON_STAMP), hashNativeSources());
  }
}

const test = base.extend<{ project: Project }>({
  project: async ({ skip }, use) => {
    skip(process.platform !== 'linux', 'hardware mode runs on Linux only');
    const project = new Project();
    await use(project);
    fs.rmSync(project.dir, { recursive: true });
  },
});

test('--help lists the commands, and --version gives the version', ({ project }) => {
  expect(project.run(['--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Usage: stuntrig[^]*\n {2}build [^]*\n {2}setup /),
  });
  expect(project.run(['--version']).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  expect(fs.existsSync(project.installDir)).toBe(false);
});

test.for([
  [[], /no command was given/],
  [['biuld'], /there is no command "biuld"/],
  [['constructor'], /there is no command/],
  [['build', '--forse'], /--forse/],
  [['setup', 'now'], /'now'/],
] as const)('%j is bad usage', ([args, problem], { project }) => {
  const { status, stderr } = project.run([...args]);
  expect(status).toBe(2);
  expect(stderr).toMatch(problem);
  expect(stderr).toContain('Usage: stuntrig');
});

test('build without CMake says how to get it, and keeps the addon that is there', ({ project }) => {
  project.addAddon();
  expect(project.run(['build'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/up to date/),
  });
  expect(project.run(['build', '--force'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(
      /^stuntrig build: CMake is not on the PATH.*apt-get install.*\n$/,
    ),
  });
  expect(locateAddon([project.dir])).toContain(project.installDir);
});

/** A CMake that compiles nothing. As the real one does, it reads CXX only into a new cache. */
function fakeCmake(project: Project): void {
  const out = join(project.installDir, ADDON_FOLDER);
  project.script(
    'cmake',
    `PATH=/usr/bin:/bin
    case "$1" in
      --version) echo cmake version 3.25.1 ;;
      -E) echo '{}' ;;
      --build) mkdir -p '${out}/Release'; : >'${out}/${ADDON_FILE}'; grep CXX '${out}/CMakeCache.txt' ;;
      *) printf 'CXX=%s\\nHOME_DIRECTORY:INTERNAL=%s\\n' "$CXX" "$1" >'${out}/CMakeCache.txt' ;;
    esac`,
  );
}

test('build uses the compilers that CC and CXX name, whatever built the addon before', ({
  project,
}) => {
  fakeCmake(project);
  const buildWith = (version: number, ...flags: string[]) => {
    const env = { PATH: project.bin, CC: `gcc-${version}`, CXX: `g++-${version}` };
    const { stdout, stderr } = project.run(['build', ...flags], env);
    return stdout + stderr;
  };
  expect(buildWith(12)).toContain('CXX=g++-12');
  expect(buildWith(12)).toContain('up to date');
  expect(buildWith(13, '--force')).toContain('CXX=g++-13');
  expect(buildWith(14)).toContain('CXX=g++-14');
  expect(project.run(['build']).stdout).toContain('up to date');

  fs.writeFileSync(join(project.installDir, ADDON_FOLDER, ADDON_STAMP), 'other sources');
  expect(buildWith(15)).toContain('CXX=g++-15');
});

test("a compiler's warning does not fail a user's build", ({ project, skip }) => {
  needs(skip, 'compiler');
  const out = join(project.dir, 'out');
  const settings = ['-DCMAKE_JS_INC=/usr/include', '-DCMAKE_EXPORT_COMPILE_COMMANDS=ON'];
  const env = { PATH: process.env['PATH'] };
  execFileSync('cmake', ['-S', NATIVE_SOURCE_DIR, '-B', out, ...settings], { env });
  const commands = fs.readFileSync(join(out, 'compile_commands.json'), 'utf8');
  expect(commands).toContain('-Wall');
  expect(commands).not.toContain('-Werror');
});

test('setup without pip says how to get it', ({ project }) => {
  project.addAddon();
  expect(project.run(['setup'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/pip is not on the PATH.*STUNTRIG_NIXL/),
  });
});

test('setup asks pip for the pinned wheel alone, and a failed download leaves nothing', ({
  project,
}) => {
  project.addAddon();
  project.script(
    'pip',
    '[ "$1" = --version ] && exit 0; echo "$@"; while [ "$1" != --target ]; do shift; done; : > "$2"; exit 1',
  );
  const { status, stdout, stderr } = project.run(['setup']);
  expect(status).toBe(1);
  expect(stdout).toMatch(new RegExp(`install --no-deps .* ${NIXL_WHEEL.requirement}\n`));
  expect(stderr).toMatch(/pip could not install nixl-cu12==/);
  expect(fs.readdirSync(project.installDir).toSorted()).toEqual(['.gitignore', ADDON_FOLDER]);
});

test('setup with STUNTRIG_NIXL installs nothing, and checks that library', ({ project, skip }) => {
  needs(skip, 'addon', 'nixl');
  project.addAddon(locateAddon());
  const library = locateNixl(readSettings().nixl);
  expect(
    project.run(['setup'], { PATH: project.bin, STUNTRIG_NIXL: library, STUNTRIG_DRIVER: 'host' }),
  ).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`Hardware mode is ready, on ${library}`),
  });
  expect(project.run(['setup'], { PATH: project.bin, STUNTRIG_NIXL: 'missing.so' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"missing.so", which is no file'),
  });
});
