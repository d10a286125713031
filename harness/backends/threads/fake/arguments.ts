/** Reads the arguments of `new Worker` as Node does, with its errors. */
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WorkerOptions } from 'node:worker_threads';
import type { Script } from '../../../backend.ts';
import { NODE_THREADS } from '../originals.ts';
import { nodeError, wrongType } from './errors.ts';

export const EVAL_NAME = '[worker eval]';

export function scriptOf(script: unknown, options: WorkerOptions): Script {
  if (options.eval) {
    if (typeof script === 'string') return { source: script, name: EVAL_NAME };
    const message = "The property 'options.eval' must be false when 'filename' is not a string.";
    throw nodeError(TypeError, 'ERR_INVALID_ARG_VALUE', message);
  }
  if (script instanceof URL)
    return script.protocol === 'data:' ? { url: script.href } : { file: fileURLToPath(script) };
  if (typeof script !== 'string')
    throw wrongType('The "filename" argument must be of type string or an instance of URL.');
  if (isAbsolute(script) || /^\.\.?[\\/]/.test(script)) return { file: resolve(script) };
  throw nodeError(
    TypeError,
    'ERR_WORKER_PATH',
    'The worker script or module filename must be an absolute path or a relative path starting ' +
      `with './' or '../'. Wrap a URL with \`new URL\`. Received "${script}"`,
  );
}

export function listOption(
  options: WorkerOptions,
  name: 'argv' | 'execArgv',
): string[] | undefined {
  const list: unknown = options[name];
  if (!list) return undefined;
  if (Array.isArray(list)) return list.map(String);
  throw wrongType(`The "options.${name}" property must be an instance of Array.`);
}

export function envOf({ env }: WorkerOptions, parents: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (env === NODE_THREADS.SHARE_ENV) return parents;
  if (env === undefined || env === null) return { ...parents };
  if (typeof env !== 'object')
    throw wrongType('The "options.env" property must be an object, or worker_threads.SHARE_ENV.');
  return Object.fromEntries(Object.entries(env).map(([key, value]) => [key, String(value)]));
}
