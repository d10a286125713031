import { type Backend, defineBackend } from '../../core/backend.ts';
import type { AnyFaults } from '../../core/declaration.ts';
import type { StandIn } from '../../core/stand-in.ts';

export const sessionBackend: Backend<object> = defineBackend<object>({ name: 'sessions', ops: {} });
export type SessionStandIn = StandIn<object, AnyFaults<object>>;
