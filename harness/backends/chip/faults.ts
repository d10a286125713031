/**
 * The fault model. Init, malloc and the copies can fail, and register can fail after it has taken
 * its slot. A run can fail, which poisons its worker or its whole device, or never end. Free and
 * finalize can be refused, or hang on a poisoned device. A child can fail, crash or hang at its
 * start and in any command or task, and can hang on its way out.
 */
import type { CallContext, FaultDeclaration } from '../../core/declaration.ts';
import { InjectedFault } from '../../core/errors.ts';
import type { ChipControls } from './api.ts';
import type { Directory, Doom } from './directory.ts';
import { ChipError, type ChipErrorCode } from './error.ts';
import type { Chip } from './handles.ts';
import { Fate, Step } from './protocol.ts';
import { DIRECTORY } from './side.ts';

type Call = CallContext<unknown[], ChipControls, undefined>;
/** One that fits any operation. */
type Fault = Omit<FaultDeclaration<unknown[], never, ChipControls, undefined>, 'returns'>;

function directoryOf({ controls }: Call): Directory {
  return Reflect.get(controls, DIRECTORY) as Directory;
}

/** Code under test gets the error that it would get from the runtime. */
export function throwing(op: string, fault: string, code: ChipErrorCode, leaves?: 'live'): Fault {
  return {
    error() {
      const cause = new InjectedFault(op, fault, leaves);
      return new ChipError(op, code, `injected fault "${fault}"`, { cause });
    },
    ...(leaves && { leaves }),
  };
}

/** The call goes through, and what it sets going meets this fate. */
function dooming(doom: Doom): Fault {
  return {
    silent: true,
    explored: doom.hangsAt === undefined,
    effect(call) {
      directoryOf(call).doom = doom;
    },
  };
}

export function releaseFaults(op: string): Record<'refused' | 'hangs', Fault> {
  return {
    refused: throwing(op, 'refused', 'device', 'live'),
    hangs: {
      hangs: true,
      applies: (call) => directoryOf(call).chip(op, call.args[0] as Chip).port.isPoisoned,
    },
  };
}

export function runFaults(op: string): Record<'failed' | 'poisonsDevice' | 'hangs', Fault> {
  return {
    failed: dooming({ op, fault: 'failed', fate: Fate.fails }),
    poisonsDevice: {
      ...throwing(op, 'poisonsDevice', 'poisoned'),
      fakeOnly: true,
      explored: false,
      applies: (call) => directoryOf(call).chip(op, call.args[0] as Chip).device >= 0,
      effect(call) {
        call.controls.poisonDevice(directoryOf(call).chip(op, call.args[0] as Chip).device);
      },
    },
    hangs: {
      silent: true,
      explored: false,
      effect: ({ args, controls }) => controls.holdRuns(args[0] as Chip),
    },
  };
}

export function commandFaults(op: string): Record<'failed' | 'childDies' | 'childHangs', Fault> {
  return {
    failed: dooming({ op, fault: 'failed', fate: Fate.fails }),
    childDies: dooming({ op, fault: 'childDies', fate: Fate.crashes }),
    childHangs: dooming({ op, fault: 'childHangs', fate: Fate.none, hangsAt: Step.execute }),
  };
}

const op = 'spawnChild';

export const SPAWN_FAULTS = {
  initFails: dooming({ op, fault: 'initFails', fate: Fate.fails }),
  initCrashes: dooming({ op, fault: 'initCrashes', fate: Fate.crashes }),
  initHangs: dooming({ op, fault: 'initHangs', fate: Fate.none, hangsAt: Step.init }),
  exitHangs: dooming({ op, fault: 'exitHangs', fate: Fate.none, hangsAt: Step.exit }),
  failed: throwing(op, 'failed', 'child-died'),
} satisfies Record<string, Fault>;
