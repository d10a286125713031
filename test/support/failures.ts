import { RigFailure } from 'stuntrig';

/** The failure that closing the rig throws. */
export async function closeFailure(rig: { close(): Promise<void> }): Promise<RigFailure> {
  try {
    await rig.close();
  } catch (error) {
    if (error instanceof RigFailure) return error;
    throw error;
  }
  throw new Error('The rig closed with no failure.');
}

/** `file:line` of the caller, `offset` lines further on, as a report prints it. */
export function lineHere(offset = 0): string {
  const [, file, line] = /([^/\\]+):(\d+):\d+\)?$/.exec(new Error().stack!.split('\n')[2]!)!;
  return `${file}:${Number(line) + offset}`;
}

export const swallow = (promise: Promise<unknown>) => promise.catch(() => {});
