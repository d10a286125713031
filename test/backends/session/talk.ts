import { SessionError, type SessionResult } from 'stuntrig';

export const PLAN = { agentName: 'echo' };

export const STOPPED = [{ type: 'runtime_stop', alreadyStopped: false, hostCrashed: false }];
export const WAS_STOPPED = [{ ...STOPPED[0], alreadyStopped: true }];
export const CRASHED = [{ ...STOPPED[0], hostCrashed: true }];

/** The user's half of the history in a result of the echo adapter. */
export function inputsOf({ output }: SessionResult): unknown[] {
  const { messages } = output as { messages: { role: string; content: unknown }[] };
  return messages.filter((it) => it.role === 'user').map((it) => it.content);
}

export async function errorOf(call: Promise<unknown>): Promise<SessionError> {
  try {
    await call;
  } catch (error) {
    if (error instanceof SessionError) return error;
    throw error;
  }
  throw new Error('The call succeeded.');
}

/** The code with which the call fails. */
export async function failure(call: Promise<unknown>): Promise<string> {
  return (await errorOf(call)).code;
}
