import type { Plan } from './backend.ts';
import { nameIn } from './call.ts';
import type { CallRecord } from './calls.ts';
import type { OpArgs } from './declaration.ts';
import { UsageError } from './errors.ts';
import { type FailOptions, opNamed } from './faults.ts';
import type { Hold, HoldOptions } from './holds.ts';
import { Lifetimes } from './lifetimes.ts';
import { Seam } from './seam.ts';
import { modeOf } from './settings.ts';
import { partsOf, type SideContext } from './side.ts';
import type { World } from './world.ts';

type OpOf<Faults> = keyof Faults & string;
/** An operation that declares no fault has `failed`. */
type FaultOf<Faults, Op extends keyof Faults> = [keyof NonNullable<Faults[Op]>] extends [never]
  ? 'failed'
  : keyof NonNullable<Faults[Op]> & string;
type FaultEntry<Faults> = {
  [Op in OpOf<Faults>]-?: Op | `${Op}:${FaultOf<Faults, Op>}`;
}[OpOf<Faults>];

export interface StandInBase<Api, Faults> {
  /** The only part that goes to the code under test. */
  readonly api: Api;
  /** Arms a fault, by default for the next call. The test fails if it never fires. */
  readonly fail: <Op extends OpOf<Faults>>(
    op: Op,
    options?: FailOptions<OpArgs<Api, Op>, FaultOf<Faults, Op>>,
  ) => void;
  /** Stops one async call, by default the next. The test fails if none arrives. */
  readonly hold: <Op extends OpOf<Faults>>(op: Op, options?: HoldOptions<OpArgs<Api, Op>>) => Hold;
  /** The calls made so far, in order, of one operation or of all. */
  readonly calls: (op?: OpOf<Faults>) => CallRecord[];
  /** Sets what the explorer may fail, as `op` or `op:fault`. With no arguments, nothing. */
  readonly mayFail: (...entries: FaultEntry<Faults>[]) => void;
}

/** A backend within one rig: its `api`, the levers of the seam, and the backend's own controls. */
export type StandIn<Api, Faults, Controls = object> = StandInBase<Api, Faults> & Controls;

export function openStubs(world: World, plan: Plan): Seam {
  return new Seam(world, plan, new Lifetimes(world, plan));
}

/** Opens the side that the mode asks for. It never falls back to the other. */
export function openSeam(world: World, plan: Plan): Seam | Promise<Seam> {
  const hardware = modeOf(world.settings, plan.name) === 'hardware';
  if (hardware && world.driver.explores && !world.driver.forces)
    world.skip(`a search needs the fake of ${plan.name}`);
  const make = hardware ? plan.declared.real : plan.declared.fake;
  if (make === undefined) {
    return hardware ? world.skip(`${plan.name} has no real side`) : openStubs(world, plan);
  }
  const lifetimes = new Lifetimes(world, plan);
  let seam: Seam | undefined;
  const finish = (made: unknown): Seam => {
    if (typeof made !== 'object' || made === null) {
      throw new UsageError(`${plan.name}.${hardware ? 'real' : 'fake'} must return the binding.`);
    }
    return (seam = new Seam(world, plan, lifetimes, partsOf(made)));
  };
  const context: SideContext = {
    settings: world.settings,
    nameOf: (handle, kind) => nameIn(lifetimes.table, handle, kind),
    wake: () => seam?.port.changed(),
    expect(complaint) {
      const expectation = world.ledger.expect(complaint, 'armed', world.origin());
      return () => void (expectation.met = true);
    },
    outside: (work) => void world.driver.outside(work).catch(() => {}),
    standIn: () => standInFor(seam!),
    fakeOnly: (reason) => world.skip(reason),
    devices: (driver) => world.station.devices(undefined, driver),
    deviceFailed: (device, cause) => world.station.deviceFailed(device, cause),
  };
  const made: unknown = hardware
    ? world.station.witness({ backend: plan.name, what: 'opening' }, () => make(context))
    : make(context);
  return made instanceof Promise ? world.driver.outside(made).then(finish) : finish(made);
}

export function standInFor(seam: Seam): unknown {
  const standIn: StandInBase<object, Record<string, Record<string, unknown>>> = {
    api: seam.api,
    fail: (op, options) => seam.faults.arm(op, options),
    hold: (op, options) => seam.holds.arm(op, options),
    mayFail: (...entries) => seam.faults.mayFail(entries),
    calls: (op) => {
      if (op === undefined) return [...seam.records];
      const { name } = opNamed(seam.plan, op);
      return seam.records.filter((record) => record.op === name);
    },
  };
  const controls = seam.controls as Record<string, unknown>;
  const members = standIn as unknown as Record<string, unknown>;
  for (const key of Object.keys(controls)) {
    if (members[key]) throw new UsageError(`${seam.plan.name} cannot name a control "${key}".`);
    const control = controls[key];
    members[key] = typeof control === 'function' ? control.bind(controls) : control;
  }
  return standIn;
}
