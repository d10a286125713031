export type CallOutcome = PromiseSettledResult<unknown>;
/** `undefined` means that the call hangs. */
export type SideAnswer = CallOutcome | Promise<CallOutcome | undefined> | undefined;

export function fulfilled(value: unknown): CallOutcome {
  return { status: 'fulfilled', value };
}

export function rejected(reason: unknown): CallOutcome {
  return { status: 'rejected', reason };
}
