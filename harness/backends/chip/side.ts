/** Makes a side of the seam from either engine: the API and the controls. */
import {
  checkChoice,
  checkFields,
  checkInteger,
  defineSide,
  listOf,
  type Side,
  type SideContext,
  type SideParts,
  UsageError,
} from '../../backend.ts';
import type { ChildHold, ChipApi, ChipChildStep, ChipControls } from './api.ts';
import { applyHolds, childApi, exitOf } from './children.ts';
import { Op, STATE_NAMES, Step, STEP_NAMES, Word } from './codes.ts';
import { directApi } from './direct.ts';
import { type ChildEntry, Directory } from './directory.ts';
import type { ChipEngine } from './engine.ts';
import type { Chip, ChipChild } from './handles.ts';

export type ChipSide = Side<ChipApi, ChipControls, Directory>;

function holdChild(
  directory: Directory,
  child: ChipChild | 'next',
  step: ChipChildStep,
): ChildHold {
  const { context, engine } = directory;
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
      void engine.until(() => {
        if (entry.released || !entry.holds.has(hold)) return false;
        if (entry.worker.load(Word.heldAt) !== Step[step]) return undefined;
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
  const { context, engine } = directory;

  function known(where: string, device: number): number {
    if (engine.devices.includes(device)) return device;
    const devices = listOf(engine.devices.map(String));
    throw new UsageError(`${where}: this test has no device ${device}. It has: ${devices}.`);
  }

  function setHeld(where: string, chip: Chip, held: boolean): void {
    void directory.chip(where, chip).worker.attempt({ op: Op.holdRuns, id: Number(held) });
    context.wake();
  }

  return {
    devices: engine.devices,
    deviceInfo: (device) => engine.deviceInfo(known('deviceInfo', device)),
    setDeviceMemory(device, memory) {
      checkFields('The second argument of setDeviceMemory', memory, ['totalBytes', 'foreignBytes']);
      const { totalBytes, foreignBytes } = memory;
      checkInteger('setDeviceMemory: totalBytes', totalBytes, 0);
      checkInteger('setDeviceMemory: foreignBytes', foreignBytes, 0);
      engine.setDeviceMemory(known('setDeviceMemory', device), totalBytes, foreignBytes);
      context.wake();
    },
    poisonDevice(device) {
      engine.poisonDevice(known('poisonDevice', device));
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
      directory.child('orphanChild', child).worker.orphan();
      context.wake();
    },
    inspectChild(child) {
      const { worker } = directory.child('inspectChild', child);
      return {
        exit: exitOf(worker),
        state: STATE_NAMES[worker.load(Word.state)]!,
        shutdown: worker.load(Word.shutdown) !== 0,
        erasedBy: STATE_NAMES[worker.load(Word.erasedBy)],
        heldAt: STEP_NAMES[worker.load(Word.heldAt)],
        pid: worker.pid,
      };
    },
  };
}

export function sideOver(
  engine: ChipEngine,
  context: SideContext,
  rest: Omit<SideParts<ChipApi, ChipControls>, 'api' | 'controls' | 'internals'>,
): ChipSide {
  const directory = new Directory(engine, context);
  return defineSide({
    api: Object.assign(directApi(directory), childApi(directory)) as ChipApi,
    controls: controlsOver(directory),
    internals: directory,
    ...rest,
  });
}
