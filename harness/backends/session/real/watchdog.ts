/** Ends the hosts and removes their folder after a test process that is killed, and so cannot. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Reaper } from '../../../backend.ts';

export class HostWatchdog {
  /** A new folder, which is removed when the watchdog ends. */
  readonly folder: string = mkdtempSync(join(tmpdir(), 'stuntrig-sessions-'));
  readonly #reaper = new Reaper('stuntrig-session-watchdog', {
    folder: this.folder,
    detached: true,
  });
  readonly #groups = new Set<string>();

  /** Returns the way to say that the group has ended, after which its number may be another's. */
  watch(group: number): () => void {
    this.#reaper.prepare([...this.#groups.add(`-${group}`)]);
    return () => {
      this.#groups.delete(`-${group}`);
      this.#reaper.prepare([...this.#groups]);
    };
  }

  async close(): Promise<void> {
    await this.#reaper.close();
    // The reaper may itself have been killed.
    rmSync(this.folder, { recursive: true, force: true });
  }
}
