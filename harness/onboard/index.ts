export type { DeviceDriver } from '../core/station.ts';
export { type FakeGauge, fakeGauge } from './memory/fake.ts';
export type { DeviceReading, MemoryGauge, MemoryHolder, MemoryReading } from './memory/gauge.ts';
export { preflight, type PreflightOptions, type PreflightResult } from './preflight.ts';
export { reclaim, type ReclaimOptions, type ReclaimReport } from './reclaim/index.ts';
export * from './differential/index.ts';
