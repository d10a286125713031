/** How the fake's events read in a report, and what they and the mailbox's calls touch. */
import type { SideEvent } from '../../backend.ts';
import { STATE_NAMES, Step } from './codes.ts';

/**
 * The parts of a child that `dpor` tells apart. The state and shutdown words are one, `control`,
 * because a store to either can wake the child. `data` is the command, the result and the error.
 */
export type Part = 'control' | 'data' | 'life';

export function partsOf(child: string, ...parts: Part[]): string[] {
  return parts.map((part) => `${child} ${part}`);
}

/** In place of a step. */
export const RUN_ENDS = -1;
const CRASHES = -2;
/** Workers share their devices' memory and poison. */
const DEVICES = 'devices';

type EventDescription = Omit<SideEvent, 'actor' | 'fire'>;

/** `answer` is the state that the child would store. */
export function describeEvent(
  actor: string,
  step: number,
  state: number,
  shutdown: number,
  answer: number,
): EventDescription {
  switch (step) {
    case Step.init:
      return { label: 'opens its device', touches: DEVICES };
    case Step.loadState:
    case Step.loadShutdown: {
      const isState = step === Step.loadState;
      return {
        label: isState ? `loads ${STATE_NAMES[state]}` : `loads the shutdown word: ${shutdown}`,
        word: isState ? 'state' : 'shutdown',
        touches: partsOf(actor, 'control'),
        readOnly: true,
      };
    }
    case Step.execute:
      return { label: 'executes the command', touches: [...partsOf(actor, 'data'), DEVICES] };
    case Step.storeResult:
      return { label: 'stores the result', word: 'result', touches: partsOf(actor, 'data') };
    case Step.storeState: {
      const label = `stores ${STATE_NAMES[answer]} over ${STATE_NAMES[state]}`;
      return { label, word: 'state', touches: partsOf(actor, 'control') };
    }
    case Step.exit:
    case CRASHES: {
      const touches = [...partsOf(actor, 'control', 'life'), DEVICES];
      return { label: step === CRASHES ? 'crashes' : 'exits', touches };
    }
    default:
      return { label: 'the run ends' };
  }
}
