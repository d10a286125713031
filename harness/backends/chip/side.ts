/** Makes a side of the seam from either runtime: the API and the controls. */
import { UsageError } from '../../core/errors.ts';
import { defineSide, type Side, type SideContext, type SideParts } from '../../core/side.ts';
import { checkChoice, checkFields, checkInteger, listOf } from '../../core/usage.ts';
import type { ChildHold, ChipChildStep, ChipApi, ChipControls } from './api.ts';
import { applyHolds, childApi, exitOf } from './children.ts';
import { directApi } from './direct.ts';
import { type ChildEntry, Directory } from './directory.ts';
import type { Child, Chip } from './handles.ts';
import { Op, STATE_NAMES, Step, STEP_NAMES, Word } from './protocol.ts';
import type { Runtime } from './runtime.ts';

/** How faults reach the side. A symbol, so that it does not become a member of the stand-in. */
export const DIRECTORY: unique symbol = Symbol('directory');

export type ChipSide = Side<ChipApi, ChipControls>;

function holdChild(directory: Directory, child: Child | 'next', step: ChipChildStep): ChildHold {
  const { context, runtime } = directory;
  checkChoice('holdChild: step', step ?? null, STEP_NAMES);
  const target = child === 'next' ? undefined : directory.child('holdChild', child);
  const who = target ? context.nameOf(child) : 'the next child';
  const met = context.expect(`the hold on ${who} before ${step} was never reached`);
  let held: ChildEntry | undefined;
  let announce: () => void;
  const reached = new Promise<void>((resolve) => (announce = resolve));
  const hold = {
    bit: 1 << Step[step],
    attach(entry: ChildEntry): void {
      held = entry;
      entry.holds.add(hold);
      applyHolds(entry);
      void runtime.until(() => {
        if (entry.released || !entry.holds.has(hold)) return false;
        if (entry.port.load(Word.heldAt) !== Step[step]) return undefined;
        met();
        announce();
        return true;
      });
    },
  };
  if (target) hold.attach(target);
  else directory.nextHolds.push(hold);
  context.wake();

  function resume(): void {
    const waiting = directory.nextHolds.indexOf(hold);
    if (waiting >= 0) directory.nextHolds.splice(waiting, 1);
    if (held === undefined || held.released || !held.holds.delete(hold)) return;
    applyHolds(held);
    context.wake();
  }
  return { reached, resume };
}

function controlsOver(directory: Directory): ChipControls {
  const { context, runtime } = directory;

  function known(where: string, device: number): number {
    if (runtime.devices.includes(device)) return device;
    const devices = listOf(runtime.devices.map(String));
    throw new UsageError(`${where}: this test has no device ${device}. It has: ${devices}.`);
  }

  function setHeld(where: string, chip: Chip, held: boolean): void {
    void directory.chip(where, chip).port.attempt({ op: Op.holdRuns, id: Number(held) });
    context.wake();
  }

  return {
    devices: runtime.devices,
    deviceInfo: (device) => runtime.deviceInfo(known('deviceInfo', device)),
    setDeviceMemory(device, memory) {
      checkFields('The second argument of setDeviceMemory', memory, ['totalBytes', 'foreignBytes']);
      const { totalBytes, foreignBytes } = memory;
      checkInteger('setDeviceMemory: totalBytes', totalBytes, 0);
      checkInteger('setDeviceMemory: foreignBytes', foreignBytes, 0);
      runtime.setDeviceMemory(known('setDeviceMemory', device), totalBytes, foreignBytes);
      context.wake();
    },
    poisonDevice(device) {
      runtime.poisonDevice(known('poisonDevice', device));
      context.wake();
    },
    holdRuns: (chip) => setHeld('holdRuns', chip, true),
    resumeRuns: (chip) => setHeld('resumeRuns', chip, false),
    holdChild: (child, step) => holdChild(directory, child, step),
    resumeChild(child) {
      const entry = directory.child('resumeChild', child);
      entry.holds.clear();
      applyHolds(entry);
      context.wake();
    },
    orphanChild(child) {
      directory.child('orphanChild', child).port.orphan();
      context.wake();
    },
    inspectChild(child) {
      const { port } = directory.child('inspectChild', child);
      return {
        exit: exitOf(port),
        state: STATE_NAMES[port.load(Word.state)]!,
        shutdown: port.load(Word.shutdown) !== 0,
        erasedBy: STATE_NAMES[port.load(Word.erasedBy)],
        heldAt: STEP_NAMES[port.load(Word.heldAt)],
        pid: port.pid,
      };
    },
  };
}

export function sideOver(
  runtime: Runtime,
  context: SideContext,
  rest: Omit<SideParts<ChipApi, ChipControls>, 'api' | 'controls'>,
): ChipSide {
  const directory = new Directory(runtime, context);
  return defineSide({
    api: Object.assign(directApi(directory), childApi(directory)) as ChipApi,
    controls: Object.assign(controlsOver(directory), { [DIRECTORY]: directory }),
    ...rest,
  });
}
