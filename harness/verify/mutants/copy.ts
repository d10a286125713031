/** An edited copy of a file. It stands beside the original, so that relative imports still work. */
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../support/errors.ts';

const COPY_NAME = /^\..*\.mutant-(\d+)-[\da-f]{8}(?:\.\w+)?$/;

export class Copy {
  readonly path: string;

  constructor(original: string, text: string) {
    const { dir, name, ext } = path.parse(original);
    const tag = `${process.pid}-${randomBytes(4).toString('hex')}`;
    this.path = path.join(dir, `.${name}.mutant-${tag}${ext}`);
    fs.writeFileSync(this.path, text, { mode: fs.statSync(original).mode, flag: 'wx' });
    process.once('exit', this.remove);
  }

  readonly remove = (): void => {
    process.off('exit', this.remove);
    fs.rmSync(this.path, { force: true });
  };
}

/** Removes the copies of test processes that were killed before they could. */
export function removeOrphans(folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    const pid = COPY_NAME.exec(name)?.[1];
    if (pid !== undefined && isGone(Number(pid))) {
      fs.rmSync(path.join(folder, name), { force: true });
    }
  }
}

/** Signal 0 sends nothing, on any system. */
function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

const PYTHON = process.platform === 'win32' ? 'python' : 'python3';
const PARSE_PYTHON = 'import ast, sys; ast.parse(open(sys.argv[1], "rb").read(), sys.argv[1])';
const SYNTAX_CHECKS: readonly (readonly [RegExp, string, ...string[]])[] = [
  [/^(?:ba)?sh$/, 'bash', '-n'],
  [/^py(?:thon[\d.]*)?$/, PYTHON, '-c', PARSE_PYTHON],
  [/^(?:node|[cm]?js)$/, process.execPath, '--check'],
];

/** Throws if a shell, Python or JavaScript script does not parse. It runs none of the script. */
export function checkSyntax(script: string): void {
  const shebang = /^\uFEFF?#!(.*)/.exec(fs.readFileSync(script, 'utf8'))?.[1] ?? '';
  const hints = [...shebang.trim().split(/[\s/]+/), path.extname(script).slice(1)];
  for (const hint of hints) {
    const [, program, ...args] = SYNTAX_CHECKS.find(([language]) => language.test(hint)) ?? [];
    if (program === undefined) continue;
    const { status, stderr, error } = spawnSync(program, [...args, script], { encoding: 'utf8' });
    if (status !== 0) throw error ?? new Error(stderr.trim());
    return;
  }
}
