import { unfired } from './core/ledger/ledger.ts';
import { BaseRig } from './core/rig/base-rig.ts';
import { PlainPacer } from './core/rig/plain-pacer.ts';
import type { Rig } from './core/rig/rig.ts';
import { RULE_FIELDS, type RuleOptions, rulesFrom } from './core/rules.ts';
import { RigState } from './core/seam/rig-state.ts';
import { type Mode, readSettings } from './core/settings.ts';
import { refuseOtherRig } from './explore/run/other-rigs.ts';
import { MACHINE_FIELDS, type MachineOptions, TestMachine } from './hardware/test-machine.ts';
import { failureOf } from './report/failure.ts';
import { rigReport } from './report/rig-report.ts';
import { settlesWithin } from './support/real-time.ts';
import { checkChoice, checkFields } from './support/schema.ts';

export interface RigOptions extends MachineOptions, RuleOptions {
  /** For every backend. Default: `STUNTRIG_MODE`, or else `fake`. */
  readonly mode?: Mode;
  /** The runner's way to skip a test that this mode cannot serve. Without it such a test fails. */
  readonly skip?: (reason: string) => void;
}

/** How long `close` waits for calls that are still under way, on hardware above all. */
const SETTLE_LIMIT_MS = 5000;

/** The methods that need no warning: some test's handle had them, or they have had theirs. */
const settledOps = new WeakSet<object>();

/** A rig for one test under any runner. The test must `close` it. */
export function createRig(options: RigOptions = {}): Rig {
  refuseOtherRig(undefined, 'createRig');
  return new PlainRig(options);
}

export class PlainRig extends BaseRig {
  readonly machine: TestMachine;
  #closing: Promise<void> | undefined;

  constructor(options: RigOptions, scope?: object) {
    checkFields('The argument of createRig', options, [
      'mode',
      'skip',
      ...RULE_FIELDS,
      ...MACHINE_FIELDS,
    ]);
    checkChoice('createRig: mode', options.mode, ['fake', 'hardware']);
    const { mode } = options;
    const settings = { ...readSettings(), ...(mode && { mode, backendModes: undefined }) };
    const rules = rulesFrom(options, settings);
    const machine = new TestMachine(settings, options, scope);
    super(new RigState(new PlainPacer(), settings, rules, machine, options.skip));
    this.machine = machine;
    this.state.refuseStranger = refuseOtherRig;
  }

  /** Only the first call reports, so that a `finally` may close a rig again. */
  close(): Promise<void> {
    return this.#closing?.catch(() => {}) ?? (this.#closing = this.#close());
  }

  async #close(): Promise<void> {
    const { state } = this;
    this.machine.cancelWait();
    await settlesWithin(state.pacer.idle(), SETTLE_LIMIT_MS);
    state.closed = true;
    this.recordLeaks();
    this.#warnOfUnbound();
    await this.machine.close(state.ledger, () => this.cleanUp());

    const { findings: found, expectations } = state.ledger;
    // A test that was skipped half-way had no chance to release its handles or fire its faults.
    const findings = state.skipped
      ? found.filter((finding) => finding.kind !== 'leak' && finding.kind !== 'unfinished-actor')
      : [...found, ...expectations.filter((it) => !it.met).map(unfired)];
    if (findings.length === 0) return;
    const sides = this.seams.flatMap((seam) => seam.parts?.description ?? []);
    const report = rigReport(findings, state.trace, sides);
    throw failureOf(findings, report);
  }

  #warnOfUnbound(): void {
    for (const { methods } of this.seams) {
      for (const op of methods?.bound ?? []) settledOps.add(op);
      for (const { op, message } of methods?.unbound ?? []) {
        if (!settledOps.has(op)) process.emitWarning(message, 'StuntrigWarning');
        settledOps.add(op);
      }
    }
  }
}
