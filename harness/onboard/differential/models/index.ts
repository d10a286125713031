import type { AnyModel } from '../model.ts';
import { transferModel } from './transfer.ts';

/** The models of the built-in backends, by the backends' names. */
export const BUILT_IN_MODELS = {
  transfer: transferModel,
} as unknown as Readonly<Record<string, AnyModel>>;
