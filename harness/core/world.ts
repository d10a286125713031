import { AsyncLocalStorage } from 'node:async_hooks';
import type { Driver } from './driver.ts';
import { FakeOnly } from './errors.ts';
import { type Origin, UNKNOWN_ORIGIN } from './findings.ts';
import { Ledger } from './ledger.ts';
import type { Settings } from './settings.ts';
import { captureSite } from './site.ts';
import { fakeStation, type Station } from './station.ts';
import { Trace } from './trace.ts';

export type Skip = (reason: string) => void;

/** What the parts of one rig share. */
export class World {
  readonly driver: Driver;
  readonly settings: Settings;
  readonly station: Station;
  readonly ledger: Ledger;
  readonly trace: Trace | undefined;
  /** Once set, no call reaches a side. */
  closed = false;
  /** Whether the test gave up for want of the other mode, which leaves nothing to judge. */
  skipped = false;
  /** Who is running, when that is known although no async context says so. */
  unattributed: string | undefined;

  readonly #skip: Skip | undefined;
  #actors: AsyncLocalStorage<string> | undefined;

  constructor(driver: Driver, settings: Settings, skip?: Skip, station = fakeStation(settings)) {
    this.driver = driver;
    this.settings = settings;
    this.station = station;
    this.ledger = new Ledger(driver);
    this.trace = driver.detailed ? new Trace(driver) : undefined;
    this.#skip = skip;
  }

  /** Who is running, and with `withSite` from which line, which costs a stack capture. */
  origin(withSite = true): Origin {
    if (!this.driver.detailed) return UNKNOWN_ORIGIN;
    const actor = this.#actors?.getStore() ?? this.unattributed;
    return { site: withSite ? captureSite() : undefined, actor };
  }

  /** Attributes `work`, and all that it goes on to await, to the actor. */
  runAs<T>(actor: string, work: () => T): T {
    if (!this.driver.detailed) return work();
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
    this.driver.stop();
    this.#actors?.disable();
  }
}
