/** Keeps the report of a crash ready before each native call, since afterwards nobody can write it. */
import { join, resolve } from 'node:path';
import type { NativeCall } from '../../core/seam/machine.ts';
import type { Settings } from '../../core/settings.ts';
import { callText } from '../../report/calls.ts';
import { siteText } from '../../support/call-site.ts';
import { realSetTimeout, wallClockMs } from '../../support/real-time.ts';
import { Reaper } from '../../support/reaper.ts';
import { printable } from '../../support/text.ts';
import { Children } from './children.ts';
import { HangWatchdog, TICK_MS } from './watchdog.ts';

export interface WatchedTest {
  readonly name: string;
  /** How long the event loop may stand still. */
  readonly hangLimitMs: number;
  /** While a rig closes no runner's timeout applies, so a live event loop no longer counts. */
  closing: boolean;
}

const HEADLINES = {
  crash: 'crash: the test process died',
  hang: 'hang: the test process made no progress for %s s, and was killed',
  cancelled: 'cancelled: the run has ended, so its test process was ended too',
};
const SHOWN_PENDING = 4;

export function nativeCallText({ backend, what, origin }: NativeCall): string {
  const call = typeof what === 'string' ? `${backend} (${what})` : `${backend}.${callText(what)}`;
  return printable(origin?.site ? `${call} at ${siteText(origin.site)}` : call);
}

let recorder: CrashRecorder | undefined;

export class CrashRecorder {
  readonly #reaper: Reaper;
  readonly #watchdog: HangWatchdog;
  readonly #children: Children;
  readonly #tests = new Set<WatchedTest>();
  readonly #pending = new Set<{ text: string }>();
  #last: { text: string } | undefined;
  #ticking = false;

  /** The process has one, from its first named test or its first device on hardware. */
  static start(settings: Settings): CrashRecorder {
    return (recorder ??= new CrashRecorder(settings));
  }

  /** The recorder, if a test is being watched. */
  static active(): CrashRecorder | undefined {
    return recorder !== undefined && recorder.#tests.size > 0 ? recorder : undefined;
  }

  private constructor({ reportDir }: Settings) {
    const name = `crash-${wallClockMs()}-${process.pid}.txt`;
    this.#reaper = new Reaper('stuntrig-sentinel', {
      reportPath: reportDir && join(resolve(reportDir), name),
      onError: (error) => process.emitWarning(`No crash reports: ${error.message}`),
    });
    this.#watchdog = new HangWatchdog(this.#reaper.fd, HEADLINES);
    this.#children = new Children(this.#reaper.pid);
  }

  /** Returns the way to stop. */
  watch(test: WatchedTest): () => void {
    if (this.#tests.size === 0) this.#last = undefined;
    this.#tests.add(test);
    this.#testsChanged();
    if (!this.#ticking) this.#tick();
    return () => {
      this.#tests.delete(test);
      this.#testsChanged();
    };
  }

  /** Returns what to call when the call has returned. */
  enter(call: NativeCall): () => void {
    const entry = { text: nativeCallText(call) };
    this.#pending.add((this.#last = entry));
    this.#watchdog.beat();
    this.#write('main');
    return () => {
      this.#pending.delete(entry);
      this.#watchdog.beat();
      this.#write('main');
    };
  }

  #testsChanged(): void {
    const limits = [...this.#tests].map((test) => test.hangLimitMs);
    this.#watchdog.setLimit(limits.length === 0 ? Infinity : Math.max(...limits));
    this.#write('main');
  }

  #tick(): void {
    this.#ticking = this.#tests.size > 0;
    if (!this.#ticking) return;
    if (![...this.#tests].every((test) => test.closing)) this.#watchdog.beat();
    this.#write('all');
    realSetTimeout(() => this.#tick(), TICK_MS / 2).unref();
  }

  #write(threads: 'main' | 'all'): void {
    if (this.#tests.size === 0) return this.#reaper.prepare([]);
    const last = this.#last;
    const progress =
      last && this.#pending.has(last) ? 'which had not returned' : 'which had returned';
    const others = [...this.#pending].filter((it) => it !== last).slice(-SHOWN_PENDING);
    const lines = [
      `stuntrig: ${HEADLINES.crash}`,
      '',
      ...[...this.#tests].map(({ name }) => `  test              ${printable(name)}`),
      `  last native call  ${last ? `${last.text}, ${progress}` : 'none'}`,
      ...others.map(({ text }) => `  also under way    ${text}`),
    ];
    this.#reaper.prepare(this.#children.list(threads), lines.join('\n'));
  }
}
