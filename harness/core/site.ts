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

/** Enough for a call straight from the user's code. Each frame costs time to collect. */
const NEAR_FRAME_LIMIT = 5;
const SITE_CACHE_LIMIT = 10_000;

type Owner = 'project' | 'dependency' | 'other';
const owners = new Map<string, Owner>();
const sites = new Map<string, Site>();

/** The stack as text. Reading it at once lets go of each frame's `this`, which it would pin. */
export function captureStack(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = FRAME_LIMIT;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}

/**
 * Formatting a stack through source maps costs 20 to 200 µs, and the same few lines make most calls.
 * So a site is formatted once, and known from then on by its frames' positions in the compiled code.
 */
export function captureSite(): Site | undefined {
  const key = keyOf(rawFrames(NEAR_FRAME_LIMIT)) ?? keyOf(rawFrames(FRAME_LIMIT));
  let site = key === undefined ? undefined : sites.get(key);
  if (site === undefined) {
    site = siteIn(captureStack());
    if (sites.size >= SITE_CACHE_LIMIT) sites.clear();
    if (key !== undefined && site !== undefined) sites.set(key, site);
  }
  return site;
}

function rawFrames(limit: number): NodeJS.CallSite[] {
  // oxlint-disable-next-line typescript/unbound-method -- it is only put back
  const { stackTraceLimit, prepareStackTrace } = Error;
  Error.stackTraceLimit = limit;
  Error.prepareStackTrace = (_error, frames) => frames;
  const holder = {} as { stack: NodeJS.CallSite[] };
  Error.captureStackTrace(holder, captureSite);
  const frames = holder.stack;
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return frames;
}

/** The positions of the frames that `siteIn` reads, if the project's own is among them. */
function keyOf(frames: NodeJS.CallSite[]): string | undefined {
  let key = '';
  for (const frame of frames) {
    const script = frame.getScriptNameOrSourceURL();
    if (!script) continue;
    let owner = owners.get(script);
    if (owner === undefined) owners.set(script, (owner = ownerOf(script)));
    if (owner === 'other') continue;
    key += `${script}:${frame.getPosition()} ${frame.getTypeName()} `;
    if (owner === 'project') return key;
  }
  return undefined;
}

function ownerOf(script: string): Owner {
  const file = script.startsWith('file:') ? fileURLToPath(script) : script;
  if (!isUsers({ file })) return 'other';
  return DEPENDENCY.test(file) ? 'dependency' : 'project';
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

export function isNodes(frame: Pick<Site, 'file'>): boolean {
  return frame.file.startsWith('node:');
}

export function isKits(frame: Pick<Site, 'file'>): boolean {
  return frame.file.startsWith(KIT_DIR);
}

/** Neither Node's, the kit's nor the test runner's. */
export function isUsers(frame: Pick<Site, 'file'>): boolean {
  return !isNodes(frame) && !isKits(frame) && !TOOLING.test(frame.file);
}

function tidyName(name: string | undefined): string | undefined {
  if (name === undefined || name.includes('<anonymous>') || name === 'eval') return undefined;
  return name.replace(/^(?:Object|Module|Function|Timeout)\./, '').replace(/ \[as .*\]$/, '');
}
