import type { AnyModel } from '../model.ts';
import { chipsModel } from './chips.ts';
import { processesModel } from './processes.ts';
import { sessionsModel } from './sessions.ts';
import { transferModel } from './transfer.ts';

/** The models of the built-in backends, by the backends' names. */
export const BUILT_IN_MODELS = {
  transfer: transferModel,
  chips: chipsModel,
  processes: processesModel,
  sessions: sessionsModel,
} as unknown as Readonly<Record<string, AnyModel>>;
