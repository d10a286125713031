/** NeMo Fabric's lifecycle protocol, contract v1alpha2: one line of JSON each way. */
import { randomUUID } from 'node:crypto';
import type { SessionPlan, SessionRequest, SessionResult } from './api.ts';
import { isRecord } from './arguments.ts';
import type { SessionOperation } from './engine.ts';
import { protocolError, type RequestFailure } from './error.ts';
import { excerpt } from './lines.ts';

export type RequestOutcome = { readonly output: unknown } | RequestFailure;

export interface Message {
  readonly operation: SessionOperation;
  readonly payload: object;
}

function contextFor(runtimeId: string): object {
  return {
    runtime_id: runtimeId,
    invocation_id: `invocation-${randomUUID()}`,
    request_id: `request-${randomUUID()}`,
    artifacts: {},
    environment: {
      environment_id: 'local',
      provider: 'local',
      control_location: 'external_control',
      ownership: 'caller_owned',
    },
  };
}

export function startMessage(runtimeId: string, plan: SessionPlan): Message {
  const payload = {
    agent_name: plan.agentName,
    base_dir: plan.baseDir,
    config: plan.config ?? {},
    runtime_context: contextFor(runtimeId),
  };
  return { operation: 'start', payload };
}

export function invokeMessage(runtimeId: string, request: SessionRequest): Message {
  return { operation: 'invoke', payload: { runtime_context: contextFor(runtimeId), request } };
}

export function stopMessage(runtimeId: string): Message {
  return { operation: 'stop', payload: { runtime_id: runtimeId } };
}

/** The size of the line in which a host would send this result. */
export function replySizeBytes(result: SessionResult): number {
  const reply = { operation: 'invoke', outcome: { status: 'succeeded', output: result } };
  return Buffer.byteLength(JSON.stringify(reply));
}

export function readReply(operation: SessionOperation, line: string): RequestOutcome {
  const broken = (what: string): RequestFailure =>
    protocolError(`the reply ${what}: ${excerpt(line)}`);
  let reply: unknown;
  try {
    reply = JSON.parse(line);
  } catch {
    return broken('is not JSON (a host must log to stderr)');
  }
  if (!isRecord(reply) || !isRecord(reply['outcome'])) return broken('has no `outcome`');
  if (reply['operation'] !== operation) return broken(`is not to the operation "${operation}"`);
  const { status, output = null, error } = reply['outcome'];
  if (status === 'succeeded') return { output };
  if (status !== 'failed') return broken('has a `status` other than "succeeded" or "failed"');
  const { stage, code, message, retryable, metadata } = isRecord(error) ? error : {};
  if (typeof code !== 'string' || typeof message !== 'string') {
    return broken('is a failure without an `error` that has a `code` and a `message`');
  }
  if (stage !== operation) return broken(`is a failure of a \`stage\` other than "${operation}"`);
  return { code, reason: message, retryable: retryable === true, metadata };
}

const STATUSES: readonly unknown[] = ['succeeded', 'failed', 'cancelled'];

/** A host from before the typed contract sends its output bare, and marks a failure within it. */
export function resultOf(output: unknown): SessionResult {
  const fields = isRecord(output) ? output : {};
  if (STATUSES.includes(fields['status']) && 'output' in fields) return output as SessionResult;
  if (fields['failed'] !== true) return { status: 'succeeded', output };
  const error = {
    code: 'adapter_reported_failure',
    message: 'the adapter marked its output as failed',
    ...(isRecord(fields['error']) ? fields['error'] : {}),
  };
  return { status: 'failed', output, error };
}
