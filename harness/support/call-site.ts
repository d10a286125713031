/** Finds the user's own line in a stack. */
import { isError } from './errors.ts';
import { fileAt, isWithin, KIT_DIR, shortPath } from './paths.ts';
import type { AnyFunction } from './values.ts';

export interface Site {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The enclosing function, when it has a name. */
  readonly name: string | undefined;
  /** When the line is in a dependency: the project's own line that led there. */
  readonly via?: Site | undefined;
  /** The line only passes the call on to a binding, so it says less than `via` does. */
  readonly isWrapper?: boolean | undefined;
}

/** The one line to show for a call, where there is no room for more. */
export function tellingSite(site: Site | undefined): Site | undefined {
  return (site?.isWrapper && site.via) || site;
}

const FRAME_LIMIT = 20;
/** Only a frame that ends in a parenthesis has a name. A path may hold one too: `Program Files (x86)`. */
const FRAME = /^\s*at (?:async )?(?:(.*?) \((?=.*\)$))?(.+?):(\d+):(\d+)\)?$/;
const TOOLING = /[\\/]node_modules[\\/](?:@vitest|vitest|vite|tsx|@sinonjs)[\\/]/;
const DEPENDENCY = /[\\/](?:node_modules|site-packages|dist-packages)[\\/]/;

/** Where to look first for the user's line: in so many frames below `callee`. Each costs time. */
export interface Vicinity {
  readonly callee?: AnyFunction;
  readonly frames: number;
}

/** Enough for a call straight from the user's code. */
const NEARBY: Vicinity = { frames: 5 };
const SITE_CACHE_LIMIT = 10_000;

type CodeOwner = 'project' | 'dependency' | 'other';
const owners = new Map<string, CodeOwner>();
const sites = new Map<string, Site>();
/** V8 is slow to give a new object a `stack`. */
const holder: { stack?: NodeJS.CallSite[] | undefined } = {};
let lentSite: Site | undefined;

/** The stack as text. Reading it at once lets go of each frame's `this`, which it would pin. */
export function captureStack(frames: number = FRAME_LIMIT): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = frames;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}

/**
 * Formatting a stack through source maps costs 20 to 200 µs, and the same few lines make most calls.
 * So a site is formatted once, and known from then on by its frames' positions in the compiled code.
 */
export function captureSite(near = NEARBY): Site | undefined {
  const key = keyOf(rawFrames(near.frames, near.callee)) ?? keyOf(rawFrames(FRAME_LIMIT));
  let site = key === undefined ? undefined : sites.get(key);
  if (site === undefined) {
    site = siteIn(captureStack());
    if (sites.size >= SITE_CACHE_LIMIT) sites.clear();
    if (key !== undefined && site !== undefined) sites.set(key, site);
  }
  return site ?? lentSite;
}

/** For work that Node does from a tick of its own, on behalf of an earlier line. */
export function onBehalfOf<T>(site: Site | undefined, work: () => T): T {
  const before = lentSite;
  lentSite = site;
  try {
    return work();
  } finally {
    lentSite = before;
  }
}

const asFrames = (_error: Error, frames: NodeJS.CallSite[]): NodeJS.CallSite[] => frames;

/** The frames below `callee`, innermost first. */
export function rawFrames(limit: number, callee: AnyFunction = captureSite): NodeJS.CallSite[] {
  // oxlint-disable-next-line typescript/unbound-method -- it is only put back
  const { stackTraceLimit, prepareStackTrace } = Error;
  Error.stackTraceLimit = limit;
  Error.prepareStackTrace = asFrames;
  Error.captureStackTrace(holder, callee);
  const frames = holder.stack!;
  holder.stack = undefined;
  Error.stackTraceLimit = stackTraceLimit;
  Error.prepareStackTrace = prepareStackTrace;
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

export function ownerOf(script: string): CodeOwner {
  const file = fileAt(script);
  if (!isUsers({ file })) return 'other';
  return DEPENDENCY.test(file) ? 'dependency' : 'project';
}

export function siteOfError(error: unknown): Site | undefined {
  return isError(error) && typeof error.stack === 'string' ? siteIn(error.stack) : undefined;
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
    const file = fileAt(location);
    yield { file, line: Number(line), column: Number(column), name: tidyName(name) };
  }
}

export function isNodes(frame: Pick<Site, 'file'>): boolean {
  return frame.file.startsWith('node:');
}

export function isKits(frame: Pick<Site, 'file'>): boolean {
  return isWithin(KIT_DIR, frame.file);
}

/** Neither Node's, the kit's nor the test runner's. */
export function isUsers(frame: Pick<Site, 'file'>): boolean {
  return !isNodes(frame) && !isKits(frame) && !TOOLING.test(frame.file);
}

function tidyName(name: string | undefined): string | undefined {
  if (name === undefined || name.includes('<anonymous>') || name === 'eval') return undefined;
  return name.replace(/^(?:Object|Module|Function|Timeout)\./, '').replace(/ \[as .*\]$/, '');
}

export function siteText(site: Site | undefined): string {
  if (site === undefined) return '';
  return `${shortPath(site.file).replace(/^.*(?:node_modules|site-packages|dist-packages)\//, '')}:${site.line}`;
}
