export type {
  ChipChildCommand,
  ChipChildExit,
  ChipChildResult,
  ChipChildStep,
  ChipApi,
  ChipCallable,
  ChipMailboxState,
} from './api.ts';
export { chipBackend, type ChipStandIn } from './declaration.ts';
export { ChipError, type ChipErrorCode } from './error.ts';
export type { Child as ChipChild, Chip, ChipBuffer, ChipRun } from './handles.ts';
export { vectorAdd } from './vector-add.ts';
