export type { SandboxOptions, SweepOptions } from './job.ts';
export type { SandboxRun, SweepPoint, SweepResult } from './result.ts';
export type { SweepDecoy, SweepScenario } from './scenario.ts';
export { SandboxUnavailable } from './supervisor.ts';
export { assertNoHit, runSandboxed, sweep } from './sweep.ts';
