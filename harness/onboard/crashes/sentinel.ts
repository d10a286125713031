/**
 * Speaks for this process once it is dead. A shell waits for the end of a pipe from us,
 * then prints whatever stands in a file that has no name, so that nothing is left to clean up.
 */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Descriptor 3 is the file: a line of `pid:start` for the children to end, then the report. A
 * child is signalled only if its start time still matches, and not if it leads a session: that one
 * was meant to outlive us, and may be cleaning up. A library's forked helper can keep the pipe open,
 * so the shell also looks each second whether it has become an orphan.
 */
const SCRIPT = `
until timeout 1 cat; do
  case $? in 124 | 143) ;; *) read -r _; break ;; esac
  read -r _ _ _ parent _ < /proc/$$/stat
  [ "$parent" = "$PPID" ] || break
done 2>/dev/null
read -r children <&3
report=$(cat <&3)
[ -n "$report" ] || exit 0
kept=$1
for child in $children; do
  stat=$(cat "/proc/\${child%:*}/stat" 2>/dev/null) || continue
  set -- \${stat##*) }
  [ "$4" = "\${child%:*}" ] && continue
  [ "\${20}" = "\${child#*:}" ] && kill -KILL "\${child%:*}" 2>/dev/null
done
[ -n "$kept" ] && mkdir -p "\${kept%/*}" && printf '%s\\n' "$report" > "$kept"
printf '\\n%s\\n\\n' "$report" >&2
`;

export class Sentinel {
  readonly pid: number | undefined;
  /** The file, for the watchdog's thread. */
  readonly fd: number;
  #sizeBytes = 0;

  /** `copyPath` gets the report as well as stderr. */
  constructor(copyPath: string | undefined) {
    const path = join(tmpdir(), `stuntrig-${randomUUID()}`);
    this.fd = fs.openSync(path, 'wx+', 0o600);
    fs.unlinkSync(path);
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'stuntrig-sentinel', copyPath ?? ''], {
      stdio: ['pipe', 'ignore', 2, this.fd],
    });
    shell.on('error', (error) => process.emitWarning(`No crash reports: ${error.message}`));
    shell.unref();
    (shell.stdin as Socket | null)?.unref();
    this.pid = shell.pid;
  }

  /** Sets what to say and whom to end if the process dies now. An empty report means nothing. */
  prepare(children: readonly string[], report: string): void {
    const bytes = Buffer.from(`${children.join(' ')}\n${report}`);
    // One write replaces everything, and the shell drops the blank lines that pad it.
    const padded = Buffer.alloc(Math.max(bytes.length, this.#sizeBytes), '\n');
    bytes.copy(padded);
    this.#sizeBytes = fs.writeSync(this.fd, padded, 0, padded.length, 0);
  }
}
