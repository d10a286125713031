export type {
  SessionApi,
  SessionPlan,
  SessionRequest,
  SessionResult,
  SessionRuntime,
  SessionStopEvent,
} from './api.ts';
export { sessionBackend, type SessionStandIn } from './declaration.ts';
export { SessionError } from './error.ts';
