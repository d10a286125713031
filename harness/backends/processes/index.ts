export type { Decoy, DecoySpec, Pidfd, ProcessesApi, ProcessStat, ProcessTable } from './api.ts';
export { processesBackend, type ProcessesStandIn } from './declaration.ts';
export { ProcessError } from './error.ts';
