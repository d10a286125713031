/** A plain test's rig. The client's threads run freely, and take turns only at the pipe. */
import type { Finding } from '../../core/findings.ts';
import { unfired } from '../../core/ledger/ledger.ts';
import type { PlainRig } from '../../create-rig.ts';
import { failureOf } from '../../report/failure.ts';
import { rigReport } from '../../report/rig-report.ts';
import { nextTurn, realSetImmediate } from '../../support/real-time.ts';
import type { Handlers, Reply, ClientRequest } from './messages.ts';
import { type Pending, ServedRig } from './served-rig.ts';

/** These may wait for another of the client's threads, which needs the pipe. */
const MAY_WAIT = new Set(['call', 'answer', 'reached']);
/** Most replies are ready within so many microtasks, which cost less than setting an immediate. */
const QUICK_TICKS = 16;
const SETTLED = Promise.resolve();

export class ServedTest extends ServedRig {
  declare readonly rig: PlainRig;
  /** The replies that are ready, by strand. */
  readonly #outbox = new Map<number, Pending>();
  /** The strands that were told to wait. */
  readonly #waiting = new Set<number>();
  #onDelivery: ((strand: number) => void) | undefined;

  protected readonly handlers: Handlers = {
    step: ({ label }) => this.rig.step(label),
    idle: () => this.#settle(),
    liveHandles: () => this.rig.seams.reduce((sum, seam) => sum + seam.table.unreleased.size, 0),
    judge: () => this.#report([...this.rig.state.ledger.findings]),
    /** A test has ended, and the rig stays open for the next. Only leaks wait for `close`. */
    endTest: ({ isCutShort }) => {
      const { ledger } = this.rig.state;
      const unmet = isCutShort ? [] : ledger.expectations.filter((it) => !it.met);
      const findings = [...ledger.findings, ...unmet.map(unfired)];
      ledger.clear();
      for (const { faults, holds, records } of this.rig.seams) {
        faults.disarm();
        holds.disarm();
        records.length = 0;
      }
      this.#report(findings);
    },
    close: ({ isCutShort }) => {
      this.rig.state.skipped ||= isCutShort;
      return this.rig.close();
    },
  };

  #report(findings: Finding[]): void {
    if (findings.length === 0) return;
    const sides = this.rig.seams.flatMap((seam) => seam.parts?.description ?? []);
    throw failureOf(findings, rigReport(findings, this.rig.state.trace, sides));
  }

  protected deliver(strand: number, reply: Pending): void {
    this.#outbox.set(strand, reply);
    this.#onDelivery?.(strand);
  }

  serve(request: ClientRequest): Reply | Promise<Reply> {
    const ready = this.dispatch(request);
    if (ready && this.#waiting.size === 0) return ready();
    if (ready) this.#outbox.set(request.strand, ready);
    return this.#awaitReply(request);
  }

  async #awaitReply({ do: name, strand }: ClientRequest): Promise<Reply> {
    for (let left = QUICK_TICKS; left > 0 && !this.#outbox.has(strand); left--) await SETTLED;
    if (!this.#outbox.has(strand)) {
      let giveUp: NodeJS.Immediate | undefined;
      await new Promise<void>((resolve) => {
        this.#onDelivery = (to) => to === strand && resolve();
        if (MAY_WAIT.has(name)) giveUp = realSetImmediate(() => void this.#settle().then(resolve));
      });
      clearImmediate(giveUp);
    }
    // What this request set free must reach its thread now, since there may be no other request.
    if (this.#waiting.size > 0) await nextTurn();
    const own = this.#outbox.get(strand);
    this.#outbox.delete(strand);
    if (own === undefined) this.#waiting.add(strand);
    const others = [...this.#outbox].map(([to, reply]) => ({ ...reply(), to }));
    for (const { to } of others) this.#waiting.delete(to);
    this.#outbox.clear();
    return { ...(own?.() ?? { waits: true }), ...(others.length > 0 && { others }) };
  }

  /** A built-in backend's async call may need real time. The client's own need the client. */
  #settle(): Promise<void> {
    return this.isClientRunning ? nextTurn() : this.rig.idle();
  }
}
