/** One selected process. Every signal goes through its pidfd, so none can reach another. */
import type { Pidfd, ProcessTable, Signal } from '../../backends/processes/api.ts';
import { ProcessError } from '../../backends/processes/error.ts';
import { commandOf, hasCode, statOf } from './lookup.ts';
import type { ReclaimOutcome, ReclaimedProcess } from './report.ts';
import type { OwnershipRule } from './rule.ts';

export class ReclaimTarget {
  readonly pid: number;
  readonly argv: readonly string[];
  /** Missing while it is still to be dealt with. */
  result: ReclaimedProcess | undefined;
  readonly #table: ProcessTable;
  #pidfd: Pidfd | undefined;
  #isStopped = false;

  constructor(table: ProcessTable, pid: number, argv: readonly string[]) {
    this.#table = table;
    this.pid = pid;
    this.argv = argv;
  }

  /**
   * Opens a pidfd, and only then checks. If the pidfd's process has not exited after the check, it
   * had the pid throughout, so the check was of that process.
   */
  pin(rule: OwnershipRule): void {
    this.#attempt(() => {
      const found = statOf(this.#table, this.pid);
      this.#pidfd = this.#table.pidfdOpen(this.pid);
      const argv = commandOf(this.#table, this.pid);
      const now = statOf(this.#table, this.pid);
      if (found === undefined || now === undefined || argv.length === 0) this.conclude('gone');
      else if (now.startTicks !== found.startTicks || !rule(argv)) this.conclude('recycled');
      else if (this.hasExited()) this.conclude('gone');
      this.#isStopped = now?.state === 'T';
    });
  }

  terminate(): void {
    this.#send('SIGTERM', 'gone');
    // A stopped process would sit out the grace period with TERM pending.
    if (this.#isStopped && !this.result) this.#send('SIGCONT', 'terminated');
  }

  kill(): void {
    this.#send('SIGKILL', 'terminated');
  }

  hasExited(): boolean {
    return this.#table.pidfdPoll(this.#pidfd!);
  }

  conclude(outcome: ReclaimOutcome, reason?: string): void {
    this.result = { pid: this.pid, argv: this.argv, outcome, ...(reason && { reason }) };
  }

  close(): void {
    if (this.#pidfd !== undefined) this.#table.pidfdClose(this.#pidfd);
  }

  /** A zombie accepts signals, so only a look beforehand tells that this one did not end it. */
  #send(signal: Signal, ifExited: ReclaimOutcome): void {
    if (this.hasExited()) this.conclude(ifExited);
    else this.#attempt(() => this.#table.pidfdSendSignal(this.#pidfd!, signal), ifExited);
  }

  #attempt(step: () => void, ifGone: ReclaimOutcome = 'gone'): void {
    try {
      step();
    } catch (error) {
      if (!(error instanceof ProcessError)) throw error;
      if (hasCode(error, 'ESRCH')) this.conclude(ifGone);
      else if (hasCode(error, 'EPERM')) this.conclude('denied', error.message);
      else if (hasCode(error, 'ENOSYS')) this.conclude('failed', 'pidfds need Linux 5.3');
      else this.conclude('failed', error.message);
    }
  }
}
