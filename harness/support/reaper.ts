/**
 * Cleans up after this process if it is killed or crashes, and so cannot. A shell waits for the end
 * of a pipe from us, and then follows the orders in a file that has no name, which nobody has to
 * remove: it kills processes, removes a folder, and prints a report.
 */
import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { realSpawn } from './real-spawn.ts';

/**
 * Descriptor 3 is the file: a line of targets, then the report. A child is signalled only if its
 * start time still matches, and not if it leads a session: that one was meant to outlive us, and
 * may be cleaning up. A library's forked helper can keep the pipe open, so where there is a /proc
 * the shell also looks each second whether it has become an orphan.
 */
const SCRIPT = `
copy=$1 folder=$2
until timeout 1 cat; do
  case $? in 124 | 143) ;; *) read -r _; break ;; esac
  read -r _ _ _ parent _ < /proc/$$/stat || continue
  [ "$parent" = "$PPID" ] || break
done 2>/dev/null
read -r targets <&3
report=$(cat <&3)
for target in $targets; do
  case $target in -*) kill -s KILL -- "$target"; continue ;; esac
  stat=$(cat "/proc/\${target%:*}/stat") || continue
  set -- \${stat##*) }
  [ "$4" = "\${target%:*}" ] && continue
  [ "\${20}" = "\${target#*:}" ] && kill -s KILL "\${target%:*}"
done 2>/dev/null
[ -z "$folder" ] || rm -rf -- "$folder"
[ -n "$report" ] || exit 0
[ -n "$copy" ] && mkdir -p "\${copy%/*}" && printf '%s\\n' "$report" > "$copy"
printf '\\n%s\\n\\n' "$report" >&2
`;

export interface ReaperOptions {
  /** Gets the report, as stderr does. */
  readonly reportPath?: string | undefined;
  /** Is removed at the end. */
  readonly folder?: string;
  /** It outlives a signal to our process group, such as Ctrl-C, and has no stderr to report on. */
  readonly detached?: boolean;
  onError?(error: Error): void;
}

export class Reaper {
  /** The file of orders, for a thread that has to change the report. */
  readonly fd: number;
  readonly #shell: ChildProcess;
  readonly #gone: Promise<unknown>;
  #sizeBytes = 0;
  #isClosed = false;

  /** `name` is shown in lists of processes. */
  constructor(name: string, options: ReaperOptions) {
    const { reportPath = '', folder = '', detached = false } = options;
    const path = join(tmpdir(), `stuntrig-${randomUUID()}`);
    this.fd = fs.openSync(path, 'wx+', 0o600);
    fs.unlinkSync(path);
    const shell = realSpawn('/bin/sh', ['-c', SCRIPT, name, reportPath, folder], {
      detached,
      stdio: ['pipe', 'ignore', detached ? 'ignore' : 2, this.fd],
    });
    this.#shell = shell;
    this.#gone = new Promise((resolve) => shell.once('exit', resolve).once('error', resolve));
    shell.on('error', (error) => options.onError?.(error)).unref();
    (shell.stdin as Socket | null)?.on('error', () => {}).unref();
  }

  get pid(): number | undefined {
    return this.#shell.pid;
  }

  /** Sets what to kill and to say if we die now. A target is `pid:startTicks`, or `-pgid`. */
  prepare(targets: readonly string[], report = ''): void {
    if (this.#isClosed) return;
    const bytes = Buffer.from(`${targets.join(' ')}\n${report}`);
    // One write replaces everything, and the shell drops the blank lines that pad it.
    const padded = Buffer.alloc(Math.max(bytes.length, this.#sizeBytes), '\n');
    bytes.copy(padded);
    this.#sizeBytes = fs.writeSync(this.fd, padded, 0, padded.length, 0);
  }

  /** Has the orders followed now. */
  async close(): Promise<void> {
    this.#shell.ref();
    this.#shell.stdin?.end();
    await this.#gone;
    if (!this.#isClosed) fs.closeSync(this.fd);
    this.#isClosed = true;
  }
}
