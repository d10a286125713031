import { type Backend, defineBackend } from '../../core/backend.ts';
import type { AnyFaults } from '../../core/declaration.ts';
import type { StandIn } from '../../core/stand-in.ts';

export const processesBackend: Backend<object> = defineBackend<object>({
  name: 'processes',
  ops: {},
});
export type ProcessesStandIn = StandIn<object, AnyFaults<object>>;
