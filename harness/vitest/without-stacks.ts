/** Vitest captures a stack for each hook, to show if it times out. Ours have no timeout. */
export function withoutStacks(register: () => void): void {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    register();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
