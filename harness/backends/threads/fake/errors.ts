/** Node's errors, by their codes. */
import { inspect } from 'node:util';

export function nodeError(Class: ErrorConstructor, code: string, message: string): Error {
  return Object.assign(new Class(message), { code });
}

export function wrongType(message: string): Error {
  return nodeError(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export function cloneError(message: string): Error {
  return new DOMException(message, 'DataCloneError');
}

/** The class of this one changed with Node 21. */
export function unlistedPort(): Error {
  const message = 'Object that needs transfer was found in message but not listed in transferList';
  return process.versions.node.startsWith('20.')
    ? nodeError(TypeError, 'ERR_MISSING_TRANSFERABLE_IN_TRANSFER_LIST', message)
    : cloneError(message);
}

/** An uncaught error as the parent gets it. Unlike a message, it keeps its own properties. */
export function copyOfThrown(thrown: unknown): unknown {
  if (!(thrown instanceof Error)) return cloneOr(thrown, inspect(thrown));
  const copy = cloneOr(thrown, new Error(thrown.message)) as Error;
  if (copy.name !== thrown.name)
    Object.defineProperty(copy, 'name', { value: thrown.name, writable: true, configurable: true });
  for (const [key, value] of Object.entries(thrown)) {
    if (typeof value !== 'function') Reflect.set(copy, key, cloneOr(value, inspect(value)));
  }
  return copy;
}

function cloneOr(value: unknown, fallback: unknown): unknown {
  try {
    return structuredClone(value);
  } catch {
    return fallback;
  }
}
