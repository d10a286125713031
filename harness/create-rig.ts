import { BaseRig } from './core/base-rig.ts';
import { unfired } from './core/ledger.ts';
import { PlainDriver } from './core/plain-driver.ts';
import { settlesWithin } from './core/real-time.ts';
import type { Rig } from './core/rig.ts';
import { type Mode, readSettings } from './core/settings.ts';
import { checkChoice, checkFields } from './core/usage.ts';
import { World } from './core/world.ts';
import { RunnerStation, STATION_FIELDS, type StationOptions } from './onboard/station.ts';
import { failureOf } from './report/failure.ts';
import { rigReport } from './report/rig-report.ts';

export interface RigOptions extends StationOptions {
  /** For every backend. Default: `STUNTRIG_MODE`, or else `fake`. */
  readonly mode?: Mode;
  /** The runner's way to skip a test that this mode cannot serve. Without it such a test fails. */
  readonly skip?: (reason: string) => void;
}

/** How long `close` waits for calls that are still under way, on hardware above all. */
const SETTLE_LIMIT_MS = 5000;

/** A rig for one test under any runner. The test must `close` it. */
export function createRig(options: RigOptions = {}): Rig {
  return new PlainRig(options);
}

export class PlainRig extends BaseRig {
  readonly station: RunnerStation;
  #closing: Promise<void> | undefined;

  constructor(options: RigOptions) {
    checkFields('The argument of createRig', options, ['mode', 'skip', ...STATION_FIELDS]);
    checkChoice('createRig: mode', options.mode, ['fake', 'hardware']);
    const { mode } = options;
    const settings = { ...readSettings(), ...(mode && { mode, backendModes: undefined }) };
    const station = new RunnerStation(settings, options);
    super(new World(new PlainDriver(), settings, options.skip, station));
    this.station = station;
  }

  /** Only the first call reports, so that a `finally` may close a rig again. */
  close(): Promise<void> {
    return this.#closing?.catch(() => {}) ?? (this.#closing = this.#close());
  }

  async #close(): Promise<void> {
    const { world } = this;
    this.station.cancelWait();
    await settlesWithin(this.idle(), SETTLE_LIMIT_MS);
    world.closed = true;
    this.recordLeaks();
    await this.station.close(world.ledger, () => this.cleanUp());

    const { findings: found, expectations } = world.ledger;
    // A test that was skipped half-way had no chance to release its handles or fire its faults.
    const findings = world.skipped
      ? found.filter((finding) => finding.kind !== 'leak')
      : [...found, ...expectations.filter((it) => !it.met).map(unfired)];
    if (findings.length === 0) return;
    const sides = this.seams.flatMap((seam) => seam.parts?.description ?? []);
    const report = rigReport(findings, world.trace, sides);
    throw failureOf(findings, report);
  }
}
