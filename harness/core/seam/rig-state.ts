import { AsyncLocalStorage } from 'node:async_hooks';
import { awaitMatches, warnOfUnmatched } from '../../settings/mode-matches.ts';
import { captureSite, type Vicinity } from '../../support/call-site.ts';
import { isolateScope } from '../../support/isolate-scope.ts';
import { FakeOnly } from '../errors.ts';
import { type Origin, UNKNOWN_ORIGIN } from '../findings.ts';
import { Ledger } from '../ledger/ledger.ts';
import { Trace } from '../ledger/trace.ts';
import type { Rules } from '../rules.ts';
import type { Settings } from '../settings.ts';
import type { Drops } from './drops.ts';
import type { Machine } from './machine.ts';
import { Modules } from './modules.ts';
import type { Pacer } from './pacer.ts';

export type Skip = (reason: string) => void;

/** What the parts of one rig share. */
export class RigState {
  readonly pacer: Pacer;
  readonly settings: Settings;
  readonly rules: Rules;
  readonly machine: Machine;
  readonly ledger: Ledger;
  readonly trace: Trace | undefined;
  /** They run last first. */
  readonly cleanups: (() => unknown)[] = [];
  /** Once set, no call reaches a side. */
  closed = false;
  /** Made when a side first watches an object. */
  drops: Drops | undefined;
  /** Whether the test gave up for want of the other mode, which leaves nothing to judge. */
  skipped = false;
  /** How many calls of `rig.withoutFaults` have not settled. */
  faultPauses = 0;
  /** Who is running, when that is known although no async context says so. */
  unattributed: string | undefined;
  /** Hears of the promise that each async call returns. */
  watchPromise: ((promise: Promise<unknown>, op: string) => void) | undefined;
  /** Who is calling and from which line, when the code under test is in another process. */
  caller: Origin | undefined;
  /** Throws if a search's scenario is calling although this is not its rig. */
  refuseStranger: ((state: RigState, what: string) => void) | undefined;

  readonly #skip: Skip | undefined;
  #modules: Modules | undefined;
  #actors: AsyncLocalStorage<string> | undefined;

  constructor(pacer: Pacer, settings: Settings, rules: Rules, machine: Machine, skip?: Skip) {
    this.pacer = pacer;
    this.settings = settings;
    this.rules = rules;
    this.machine = machine;
    this.ledger = new Ledger(pacer, rules.allow);
    this.trace = pacer.detailed ? new Trace(pacer) : undefined;
    this.#skip = skip;
    awaitMatches(settings);
  }

  get modules(): Modules {
    return (this.#modules ??= new Modules(this));
  }

  /** Comes first in whatever a scenario must do on its own rig. */
  checkCaller(what: string): void {
    if (this.closed || !this.pacer.explores) this.refuseStranger?.(this, what);
  }

  /** Who is running, and with `withSite` from which line, which costs a stack capture. */
  origin(withSite = true, near?: Vicinity): Origin {
    if (!this.pacer.detailed) return UNKNOWN_ORIGIN;
    if (this.caller) return this.caller;
    const actor = isolateScope.getStore()?.name ?? this.#actors?.getStore() ?? this.unattributed;
    return { site: withSite ? captureSite(near) : undefined, actor };
  }

  /** Attributes `work`, and all that it goes on to await, to the actor. */
  runAs<T>(actor: string, work: () => T): T {
    if (!this.pacer.detailed) return work();
    return (this.#actors ??= new AsyncLocalStorage()).run(actor, work);
  }

  skip(reason: string): never {
    this.skipped = true;
    this.#skip?.(reason);
    throw new FakeOnly(`This test cannot run in ${this.settings.mode} mode: ${reason}`);
  }

  /** Also stops attribution, which on Node 20 slows every promise in the process. */
  end(): void {
    this.closed = true;
    this.pacer.stop();
    this.#actors?.disable();
    warnOfUnmatched(this.settings);
  }
}
