/** Converts between the kit's objects and Dawn's. */
import { types } from 'node:util';
import {
  causedBy,
  type GPUError,
  GPUInternalError,
  GPUOutOfMemoryError,
  GPUPipelineError,
  GPUValidationError,
} from '../error.ts';
import { type GpuPeer, peerOf } from '../peer.ts';
import { type AdapterOffer, recordOf } from '../records.ts';

/** Dawn's attributes are getters of its prototypes. */
function fieldsOf(object: object): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const key in object) fields[key] = Reflect.get(object, key);
  return fields;
}

/** A copy with arrays for all iterables, and with `replace` applied to each WebGPU object. */
export function copyOf(value: unknown, replace?: (peer: GpuPeer) => unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) return value;
  const peer = peerOf(value);
  if (peer) return replace ? replace(peer) : value;
  if (Symbol.iterator in value) {
    return Array.from(value as Iterable<unknown>, (item) => copyOf(item, replace));
  }
  const fields = Object.entries(fieldsOf(value));
  return Object.fromEntries(fields.map(([key, item]) => [key, copyOf(item, replace)]));
}

export function offerOf(
  { features, limits }: GPUAdapter | GPUDevice,
  info: GPUAdapterInfo,
): AdapterOffer {
  return { features: new Set(features), limits: fieldsOf(limits), info: fieldsOf(info) };
}

export function compilationInfoOf({ messages }: GPUCompilationInfo): object {
  return recordOf('GPUCompilationInfo', {
    messages: messages.map((it) => recordOf('GPUCompilationMessage', fieldsOf(it))),
  });
}

const ERROR_CLASSES = { GPUValidationError, GPUOutOfMemoryError, GPUInternalError };

export function errorOf(error: { readonly message: string }): GPUError {
  return new ERROR_CLASSES[error.constructor.name as keyof typeof ERROR_CLASSES](error.message);
}

/** `cause` is the injected fault behind it, if there is one. */
export function rejectionOf(error: unknown, cause: unknown): unknown {
  const { name, message, reason } = error as GPUPipelineError;
  const own = name === 'GPUPipelineError' ? new GPUPipelineError(message, { reason }) : error;
  return causedBy(own as object, cause);
}
