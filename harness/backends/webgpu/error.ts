/** The standard's errors. Both sides give these classes, so `instanceof` works on either. */

/** It is a value that a scope or an event hands over, and no `Error`. */
export class GPUError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

export class GPUValidationError extends GPUError {}
export class GPUOutOfMemoryError extends GPUError {}
export class GPUInternalError extends GPUError {}

export class GPUPipelineError extends DOMException {
  readonly reason: string;

  constructor(message: string | undefined, options: { readonly reason: string }) {
    super(message, 'GPUPipelineError');
    this.reason = options.reason;
  }
}

export class GPUUncapturedErrorEvent extends Event {
  readonly error: GPUError;

  constructor(type: string, init: { readonly error: GPUError; readonly cancelable?: boolean }) {
    super(type, init);
    this.error = init.error;
  }
}

/** Names the injected fault behind an error, if there is one, so that `mayReject` can cover it. */
export function causedBy<T extends object>(error: T, cause: unknown): T {
  if (cause === undefined) return error;
  return Object.defineProperty(error, 'cause', { value: cause, configurable: true });
}

export function operationError(message: string, cause?: unknown): DOMException {
  return causedBy(new DOMException(message, 'OperationError'), cause);
}

export function abortError(message: string, cause?: unknown): DOMException {
  return causedBy(new DOMException(message, 'AbortError'), cause);
}
