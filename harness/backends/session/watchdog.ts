/** Cleans up after a test process that is killed, and so cannot. */
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SHELL } from './host-command.ts';

/** Each line replaces the list of process groups. The input ends when its writer does. */
const SCRIPT = `
while read -r line; do groups=$line; done
[ -z "$groups" ] || kill -s KILL -- $groups
rm -rf -- "$1"
`;

export class Watchdog {
  /** A new folder, which is removed when the watchdog ends. */
  readonly folder: string = mkdtempSync(join(tmpdir(), 'stuntrig-sessions-'));
  readonly #child: ChildProcess;
  readonly #gone: Promise<unknown>;
  readonly #groups = new Set<number>();

  constructor() {
    // In a session of its own, so that a signal to the test runner's group does not take it along.
    const child = spawn(SHELL, ['-c', SCRIPT, 'stuntrig-session-watchdog', this.folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#child = child;
    this.#gone = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    child.stdin.on('error', () => {});
    child.unref();
  }

  /** Returns the way to say that the group has ended, after which its number may be another's. */
  watch(group: number): () => void {
    this.#groups.add(group);
    this.#report();
    return () => {
      this.#groups.delete(group);
      this.#report();
    };
  }

  #report(): void {
    this.#child.stdin!.write(`${[...this.#groups].map((group) => -group).join(' ')}\n`);
  }

  async close(): Promise<void> {
    this.#child.ref();
    this.#child.stdin!.end();
    await this.#gone;
    // It may itself have been killed.
    rmSync(this.folder, { recursive: true, force: true });
  }
}
