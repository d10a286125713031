/** Opens a backend for one rig, and builds the stand-in that the test gets. */
import { UsageError } from '../../support/errors.ts';
import { type AnyFunction, ownPromise } from '../../support/values.ts';
import type { BackendPlan } from '../declare/backend.ts';
import { partsOf, type SideContext } from '../declare/side.ts';
import type { StandInBase } from '../declare/stand-in.ts';
import { Lifetimes } from '../ledger/lifetimes.ts';
import { ANYTHING } from '../ledger/progress.ts';
import { modeOf } from '../settings.ts';
import { nameIn } from './call.ts';
import { Drops } from './drops.ts';
import { opNamed } from './faults.ts';
import type { RigState } from './rig-state.ts';
import { Seam } from './seam.ts';
import { shapeOf } from './shape.ts';

export function openStubs(state: RigState, plan: BackendPlan, shape?: object): Seam {
  return new Seam(state, plan, new Lifetimes(state, plan), undefined, shape);
}

/** Opens the side that the mode asks for. It never falls back to the other. */
export function openSeam(state: RigState, plan: BackendPlan): Seam | Promise<Seam> {
  const hardware = modeOf(state.settings, plan.name) === 'hardware';
  if (hardware && state.pacer.explores && !state.pacer.forces)
    state.skip(`a search needs the fake of ${plan.name}`);
  const shape = hardware ? undefined : shapeOf(plan);
  return shape instanceof Promise
    ? state.pacer.outside(shape).then((it: object) => openSide(state, plan, hardware, it))
    : openSide(state, plan, hardware, shape);
}

function openSide(
  state: RigState,
  plan: BackendPlan,
  hardware: boolean,
  shape: object | undefined,
): Seam | Promise<Seam> {
  const make = hardware ? plan.declared.real : plan.declared.fake;
  if (make === undefined) {
    return hardware ? state.skip(`${plan.name} has no real side`) : openStubs(state, plan, shape);
  }
  const lifetimes = new Lifetimes(state, plan);
  let seam: Seam | undefined;
  const finish = (made: unknown): Seam => {
    if (typeof made !== 'object' || made === null) {
      throw new UsageError(`${plan.name}.${hardware ? 'real' : 'fake'} must return the binding.`);
    }
    return (seam = new Seam(state, plan, lifetimes, partsOf(made), shape));
  };
  const context: SideContext = {
    settings: state.settings,
    strict: state.rules.strict,
    explores: state.pacer.explores,
    isClosing: () => state.closed,
    note: (actor, text) => state.trace?.add({ actor }, text),
    choose(label, ways) {
      const isWorded = typeof ways !== 'number';
      const choice = state.pacer.decider?.choose(label, isWorded ? ways.length : ways) ?? 0;
      if (isWorded && choice > 0) state.trace?.add({ actor: label }, ways[choice]!);
      return choice;
    },
    nameOf: (handle, kind) => nameIn(lifetimes.table, handle, kind),
    end: (handle, kind) => lifetimes.end(lifetimes.table.find(handle, kind)),
    wake: () => seam?.side.changed(),
    noteRead: () =>
      state.pacer.accesses?.touch({ scope: plan.name, part: undefined, write: false }),
    noteListeners: () => state.pacer.accesses?.touch(ANYTHING),
    onCollected: (target, listener) => (state.drops ??= new Drops()).watch(target, listener),
    expect(complaint) {
      const expectation = state.ledger.addExpectation(complaint, 'armed', state.origin());
      return () => void (expectation.met = true);
    },
    outside: (work) => void state.pacer.outside(Promise.resolve(work)).catch(() => {}),
    modules: (options) => state.modules.forSide(options),
    call: (op, self, args, run) =>
      seam!.call(opNamed(plan, op), self, args, { run, self, newTarget: undefined }),
    standIn: () => standInFor(seam!) as never,
    fakeOnly: (reason) => state.skip(reason),
    devices: (deviceDriver) => state.machine.devices(undefined, deviceDriver),
    deviceFailed: (device, cause) => state.machine.deviceFailed(device, cause),
  };
  const made: unknown = hardware
    ? state.machine.witness({ backend: plan.name, what: 'opening' }, () =>
        ownPromise(make(context)),
      )
    : ownPromise(make(context));
  return made instanceof Promise ? state.pacer.outside(made).then(finish) : finish(made);
}

export function standInFor(seam: Seam): unknown {
  const { state } = seam;
  const standIn: Omit<StandInBase<object, Record<string, Record<string, unknown>>>, 'emit'> = {
    api: seam.api,
    fail: (op, options) => (state.checkCaller('fail'), seam.faults.arm(op, options)),
    hold: (op, options) => (state.checkCaller('hold'), seam.holds.arm(op, options)),
    mayFail: (...entries) => (state.checkCaller('mayFail'), seam.faults.mayFail(entries)),
    calls: (op) => seam.recordsOf(op === undefined ? undefined : opNamed(seam.plan, op)),
  };
  const controls = seam.controls as Record<string, unknown>;
  const members = standIn as unknown as Record<string, unknown>;
  // Only then, since another backend may have a control of that name.
  if (seam.events) {
    members.emit = (handle: unknown, event: string, ...args: unknown[]): void => {
      state.checkCaller('emit');
      seam.side.changed();
      seam.events!.emit(handle, event, args);
    };
  }
  for (const key of Object.keys(controls)) {
    if (members[key]) throw new UsageError(`${seam.plan.name} cannot name a control "${key}".`);
    const control = controls[key];
    members[key] =
      typeof control === 'function' ? bindControl(seam, key, control as AnyFunction) : control;
  }
  return standIn;
}

function bindControl(
  { state, plan, controls }: Seam,
  name: string,
  control: AnyFunction,
): AnyFunction {
  return (...args: unknown[]): unknown => {
    state.checkCaller(name);
    // A control declares nothing, so for `dpor` it may read or change any part of its side.
    state.pacer.accesses?.touch({ scope: plan.name, part: undefined, write: true });
    return control.apply(controls, args);
  };
}
