import { type Backend, defineBackend } from '../../core/backend.ts';
import type { AnyFaults } from '../../core/declaration.ts';
import type { StandIn } from '../../core/stand-in.ts';

export const chipBackend: Backend<object> = defineBackend<object>({ name: 'chips', ops: {} });
export type ChipStandIn = StandIn<object, AnyFaults<object>>;
