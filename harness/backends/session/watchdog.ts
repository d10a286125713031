/** Cleans up after a test process that is killed, and so cannot. */
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { SHELL } from './host-command.ts';

/** Each line replaces the list of process groups. The input ends when its writer does. */
const SCRIPT = `
while read -r line; do groups=$line; done
[ -z "$groups" ] || kill -s KILL -- $groups
rm -rf -- "$1"
`;

export class Watchdog {
  readonly #child: ChildProcess;
  readonly #gone: Promise<unknown>;
  readonly #groups = new Set<number>();

  /** It removes `folder` when it ends. */
  constructor(folder: string) {
    // In a session of its own, so that a signal to the test runner's group does not take it along.
    const child = spawn(SHELL, ['-c', SCRIPT, 'stuntrig-session-watchdog', folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#child = child;
    this.#gone = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    child.stdin.on('error', () => {});
    (child.stdin as Socket).unref();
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
  }
}
