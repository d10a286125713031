/** Finds the user's own line in a stack. */
import { fileURLToPath } from 'node:url';
import { KIT_DIR } from './paths.ts';

export interface Site {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The enclosing function, when it has a name. */
  readonly name: string | undefined;
  /** When the line is in a dependency: the project's own line that led there. */
  readonly via?: Site | undefined;
}

const FRAME_LIMIT = 20;
const FRAME = /^\s*at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/;
const TOOLING = /[\\/]node_modules[\\/](?:@vitest|vitest|vite|tsx|@sinonjs)[\\/]/;
const DEPENDENCY = /[\\/]node_modules[\\/]/;

/** The stack as text. Reading it at once lets go of each frame's `this`, which it would pin. */
export function captureStack(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = FRAME_LIMIT;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}

export function captureSite(): Site | undefined {
  return siteIn(captureStack());
}

export function siteOfError(error: unknown): Site | undefined {
  return error instanceof Error && typeof error.stack === 'string'
    ? siteIn(error.stack)
    : undefined;
}

export function siteIn(stack: string): Site | undefined {
  let inDependency: Site | undefined;
  for (const frame of framesIn(stack)) {
    if (!isUsers(frame)) continue;
    if (!DEPENDENCY.test(frame.file)) return inDependency ? { ...inDependency, via: frame } : frame;
    inDependency ??= frame;
  }
  return inDependency;
}

/** Innermost first. */
export function* framesIn(stack: string): Generator<Site> {
  for (const text of stack.split('\n')) {
    const [, name, location, line, column] = FRAME.exec(text) ?? [];
    if (location === undefined) continue;
    const file = location.startsWith('file:') ? fileURLToPath(location) : location;
    yield { file, line: Number(line), column: Number(column), name: tidyName(name) };
  }
}

export function isNodes(frame: Site): boolean {
  return frame.file.startsWith('node:');
}

export function isKits(frame: Site): boolean {
  return frame.file.startsWith(KIT_DIR);
}

/** Neither Node's, the kit's nor the test runner's. */
export function isUsers(frame: Site): boolean {
  return !isNodes(frame) && !isKits(frame) && !TOOLING.test(frame.file);
}

function tidyName(name: string | undefined): string | undefined {
  if (name === undefined || name.includes('<anonymous>') || name === 'eval') return undefined;
  return name.replace(/^(?:Object|Module|Function|Timeout)\./, '').replace(/ \[as .*\]$/, '');
}
