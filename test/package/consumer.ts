/** A user's project outside the checkout, on a machine that has Node and no compiler. */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { IS_POSIX, needs } from '../support/prerequisites.ts';
import { writeFiles } from '../support/scratch.ts';

export const MANIFEST = JSON.parse(fs.readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8'));
/** Installing from git builds the kit, and `stuntrig build` compiles the addon. */
export const SLOW = { timeout: 900_000 };

const NOT_SOURCE = ['.git', '.stuntrig', 'dist', 'node_modules'];
/** The last three are for git's own scripts. */
const ON_PATH = ['npm', 'npx', 'sh', 'git', 'basename', 'sed', 'uname'];
const NO_NETWORK = /\b(ENOTFOUND|ECONNREFUSED|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|ENOTCACHED)\b/;
/** What the suite's own runner has put in the environment. */
const INHERITED =
  /^(STUNTRIG_|VITEST|NODE_(ENV|OPTIONS)$|FORCE_COLOR$|npm_(?!config_(registry|cache)$))/;

export interface Result {
  readonly status: number;
  readonly stdout: string;
  /** Both streams. */
  readonly output: string;
}

/** The path of that version of Node. */
export function nodeOf(major: number): string {
  const setting = `STUNTRIG_TEST_NODE_${major}`;
  const path = process.version.startsWith(`v${major}.`) ? process.execPath : process.env[setting];
  if (path) return path;
  throw new Error(`This test needs Node ${major} too. Set ${setting} to the path of its \`node\`.`);
}

function which(program: string): string[] {
  const paths = process.env['PATH']!.split(delimiter).map((dir) => join(dir, program));
  return paths.filter((path) => fs.existsSync(path)).slice(0, 1);
}

export class Consumer {
  readonly dir: string;
  readonly #root: string;
  readonly #bin: string;
  #offline: string | undefined;

  constructor(root: string, node = process.execPath) {
    this.#root = root;
    this.dir = join(root, 'my project');
    this.#bin = join(root, 'bin');
    fs.mkdirSync(this.#bin);
    if (!IS_POSIX) return;
    fs.symlinkSync(node, join(this.#bin, 'node'));
    for (const path of ON_PATH.flatMap(which)) {
      fs.symlinkSync(path, join(this.#bin, basename(path)));
    }
    writeFiles(this.dir, { 'package.json': '{ "private": true, "type": "module" }' });
    fs.cpSync(join(import.meta.dirname, 'fixtures'), this.dir, { recursive: true });
  }

  run(
    [program, ...args]: string[],
    extra: NodeJS.ProcessEnv = {},
    cwd = this.dir,
  ): Promise<Result> {
    const own = Object.entries(process.env).filter(([name]) => !INHERITED.test(name));
    const env = { ...Object.fromEntries(own), PATH: this.#bin, NO_COLOR: '1', ...extra };
    return new Promise((resolve) => {
      execFile(program!, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) => {
        const status = error ? Number(error.code) || -1 : 0;
        resolve({ status, stdout, output: stdout + stderr || (error?.message ?? '') });
      });
    });
  }

  /** Resolves to the standard output of a command that must succeed. */
  async succeed(...call: Parameters<Consumer['run']>): Promise<string> {
    const { status, stdout, output } = await this.run(...call);
    if (status !== 0) throw new Error(`${call[0].join(' ')} exited with ${status}:\n${output}`);
    return stdout;
  }

  /** With `true` for a shell, npm's `prepare` does not rebuild dist/ under the other tests. */
  async tarball(): Promise<string> {
    const copy = this.#copyCheckout(NOT_SOURCE.filter((name) => name !== 'dist'));
    const flags = [`--script-shell=${which('true')[0]}`, '--pack-destination', this.#root];
    await this.succeed(['npm', 'pack', ...flags], {}, copy);
    return join(this.#root, `${MANIFEST.name}-${MANIFEST.version}.tgz`);
  }

  /** A repository with the working tree's sources, and nothing built. */
  async gitUrl(): Promise<string> {
    const copy = this.#copyCheckout(NOT_SOURCE);
    const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@localhost'];
    const alone = { GIT_CONFIG_GLOBAL: '/dev/null' };
    for (const args of [['init'], ['add', '--all'], ['commit', '--message', 'Sources']]) {
      await this.succeed([...git, ...args], alone, copy);
    }
    return `git+${pathToFileURL(copy).href}`;
  }

  async install(...args: string[]): Promise<void> {
    const flags = ['--save-dev', '--prefer-offline', '--no-audit', '--no-fund', '--engine-strict'];
    try {
      await this.succeed(['npm', 'install', ...flags, '--fetch-retries=1', ...args]);
    } catch (error) {
      this.#offline = NO_NETWORK.exec(String(error))?.[1];
      if (this.#offline === undefined) throw error;
    }
  }

  needsInstall(skip: (note: string) => void): void {
    needs(skip, 'posix', () => {
      if (this.#offline) throw new Error(`Installing needs npm's registry (${this.#offline}).`);
    });
  }

  addExample(name: string): void {
    this.#copy(join(PACKAGE_DIR, 'examples', name), join(this.dir, name), []);
  }

  #copyCheckout(without: readonly string[]): string {
    const copy = join(this.#root, 'stuntrig');
    this.#copy(PACKAGE_DIR, copy, without);
    return copy;
  }

  /** Other tests make and remove mutants meanwhile. */
  #copy(from: string, to: string, without: readonly string[]): void {
    const filter = (path: string) =>
      !without.includes(basename(path)) && !basename(path).includes('.mutant-');
    fs.cpSync(from, to, { recursive: true, filter });
  }
}
