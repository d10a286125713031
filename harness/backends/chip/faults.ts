/**
 * The fault model. Init, malloc and the copies can fail, and register can fail after it has taken
 * its slot. A run can fail, which poisons its worker, its whole device or its process, or never
 * end. Free and finalize can be refused, or hang on a poisoned device. A child can fail, crash or hang at its
 * start and in any command or task, and can hang on its way out.
 */
import { type FaultDeclaration, InjectedFault } from '../../backend.ts';
import type { ChipChildCommand, ChipControls } from './api.ts';
import { Injection, Step } from './codes.ts';
import type { AimedFault, Directory } from './directory.ts';
import { ChipError, type ChipErrorCode } from './error.ts';
import type { Chip } from './handles.ts';
import { noteFailure } from './misuse.ts';

/** One that fits any operation. */
type ChipFault = Omit<
  FaultDeclaration<unknown[], never, ChipControls, undefined, Directory>,
  'returns'
>;

/** Code under test gets the error that it would get from the runtime. */
export function throwing(
  op: string,
  fault: string,
  code: ChipErrorCode,
  leaves?: 'live',
): ChipFault {
  return {
    error() {
      const cause = new InjectedFault(op, fault, leaves);
      return new ChipError(op, code, `injected fault "${fault}"`, { cause });
    },
    // A refused release strands no buffer: the code did try to free it.
    ...(leaves ? { leaves } : { effect: noteFailure }),
  };
}

/** The call goes through, and what it sets going suffers the fault. */
function aiming(aimed: AimedFault): ChipFault {
  return {
    silent: true,
    explored: aimed.hangsAt === undefined,
    effect(call) {
      call.internals.aimed = aimed;
    },
  };
}

/** The run fails as a faulting CUDA kernel does: only a new process can use a device again. */
function spending(op: string): ChipFault {
  const aimed = { op, fault: 'poisonsProcess', injection: Injection.spends };
  return {
    silent: true,
    fakeOnly: true,
    explored: false,
    effect(call) {
      const directory = call.internals;
      directory.aimed = directory.spending = aimed;
    },
  };
}

export function releaseFaults(op: string): Record<'refused' | 'hangs', ChipFault> {
  return {
    refused: throwing(op, 'refused', 'device', 'live'),
    hangs: {
      hangs: true,
      applies: (call) => call.internals.chip(op, call.args[0] as Chip).worker.isPoisoned,
    },
  };
}

export function runFaults(
  op: string,
): Record<'failed' | 'poisonsDevice' | 'hangs' | 'poisonsProcess', ChipFault> {
  return {
    failed: aiming({ op, fault: 'failed', injection: Injection.fails }),
    poisonsDevice: {
      ...throwing(op, 'poisonsDevice', 'poisoned'),
      fakeOnly: true,
      explored: false,
      applies: (call) => call.internals.chip(op, call.args[0] as Chip).device >= 0,
      effect(call) {
        call.controls.poisonDevice(call.internals.chip(op, call.args[0] as Chip).device);
      },
    },
    hangs: {
      silent: true,
      explored: false,
      effect: ({ args, controls }) => controls.holdRuns(args[0] as Chip),
    },
    poisonsProcess: spending(op),
  };
}

export function commandFaults(
  op: string,
): Record<'failed' | 'childDies' | 'childHangs' | 'poisonsProcess', ChipFault> {
  return {
    failed: aiming({ op, fault: 'failed', injection: Injection.fails }),
    childDies: aiming({ op, fault: 'childDies', injection: Injection.crashes }),
    childHangs: aiming({
      op,
      fault: 'childHangs',
      injection: Injection.none,
      hangsAt: Step.execute,
    }),
    poisonsProcess: {
      ...spending(op),
      applies: ({ args }) => (args[1] as ChipChildCommand | undefined)?.op === 'run',
    },
  };
}

const op = 'spawnChild';

export const SPAWN_FAULTS = {
  initFails: aiming({ op, fault: 'initFails', injection: Injection.fails }),
  initCrashes: aiming({ op, fault: 'initCrashes', injection: Injection.crashes }),
  initHangs: aiming({ op, fault: 'initHangs', injection: Injection.none, hangsAt: Step.init }),
  exitHangs: aiming({ op, fault: 'exitHangs', injection: Injection.none, hangsAt: Step.exit }),
  failed: throwing(op, 'failed', 'child-died'),
} satisfies Record<string, ChipFault>;
