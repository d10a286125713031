/** The two ways to carry out a request on the real disk. */
import type { Dir, Dirent } from 'node:fs';
import { callRealFs } from '../../backend.ts';
import type { RequestName } from './api.ts';

const FUNCTIONS: Partial<Record<RequestName, string>> = { read: 'readv', write: 'writev' };
const AS_BYTES = { encoding: 'buffer' };

function argumentsOf(name: RequestName, args: readonly unknown[]): readonly unknown[] {
  if (name === 'opendir') return [Buffer.from(args[0] as string), AS_BYTES];
  return name === 'read' ? args.slice(0, 3) : args;
}

/** On this thread, before it returns. */
export function performNow(name: RequestName, args: readonly unknown[]): unknown {
  const [dir, count] = args as [Dir, number];
  if (name === 'dirClose') return dir.closeSync();
  if (name !== 'dirRead') {
    return callRealFs(`${FUNCTIONS[name] ?? name}Sync`, ...argumentsOf(name, args));
  }
  const entries: Dirent[] = [];
  for (let entry; entries.length < count && (entry = dir.readSync());) entries.push(entry);
  return entries;
}

/** In Node's thread pool. */
export async function performInPool(name: RequestName, args: readonly unknown[]): Promise<unknown> {
  const [dir, count] = args as [Dir, number];
  if (name === 'dirClose') return dir.close();
  if (name !== 'dirRead') {
    return new Promise((resolve, reject) => {
      const callback = (error: Error | null, result: unknown): void =>
        error ? reject(error) : resolve(result);
      callRealFs(FUNCTIONS[name] ?? name, ...argumentsOf(name, args), callback);
    });
  }
  const entries: Dirent[] = [];
  for (let entry; entries.length < count && (entry = await dir.read());) entries.push(entry);
  return entries;
}
