/** Tells the requests of the code under test from those of the kit, the runner and Node's loaders. */
import { join } from 'node:path';
import { isKits, ownerOf, rawFrames } from '../call-site.ts';
import { fileAt, isWithin, KIT_DIR } from '../paths.ts';
import type { AnyFunction } from '../values.ts';

export interface Caller {
  /** `node` if Node goes on with earlier work, and no frame tells whose that was. */
  readonly who: 'user' | 'other' | 'node';
  /** The names of Node's own functions on the way, innermost first. */
  readonly via: readonly string[];
}

const FRAME_LIMIT = 24;
const NODES_OWN = /^node:internal\/(?:modules|source_map|console|test_runner|util\/inspect)/;
/** These parts of the kit do no I/O of their own. They pass on the user's calls and callbacks. */
const RELAYS = [
  'core/',
  'explore/',
  'support/fs/',
  'support/call-site.',
  'load/start-up.',
  'load/surroundings.',
].map((it) => join(KIT_DIR, it));

type FrameOwner = 'project' | 'dependency' | 'kit' | 'runner' | 'loader' | 'relay';

const owners = new Map<string, FrameOwner>();

function classify(script: string): FrameOwner {
  if (script.startsWith('node:')) return NODES_OWN.test(script) ? 'loader' : 'relay';
  const owner = ownerOf(script);
  if (owner !== 'other') return owner;
  const file = fileAt(script);
  if (RELAYS.some((it) => isWithin(it, file))) return 'relay';
  return isKits({ file }) ? 'kit' : 'runner';
}

function frameOwner(frame: NodeJS.CallSite): FrameOwner {
  const script = frame.getScriptNameOrSourceURL();
  if (!script) return 'relay';
  if (!owners.has(script)) owners.set(script, classify(script));
  return owners.get(script)!;
}

/** Whether these are the frames of a library of the kit's own, which Node is loading. */
function isKitsLibrary(frames: NodeJS.CallSite[]): boolean {
  const all = frames.map(frameOwner);
  const caller = all.findIndex((it) => it === 'project' || it === 'kit' || it === 'runner');
  return all[caller] === 'kit' && all[caller - 1] === 'loader';
}

/** Who called `callee`, which is running. */
export function callerOf(callee: AnyFunction): Caller {
  // What awaits the result need not be what asked for it.
  const frames = rawFrames(FRAME_LIMIT, callee).filter((frame) => !frame.isAsync());
  const via: string[] = [];
  for (const frame of frames) {
    const owner = frameOwner(frame);
    if (owner !== 'relay') {
      const isServed = owner === 'project' || (owner === 'dependency' && !isKitsLibrary(frames));
      return { who: isServed ? 'user' : 'other', via };
    }
    const script = frame.getScriptNameOrSourceURL();
    if (script === 'node:internal/fs/streams') via.push('stream');
    else if (script?.startsWith('node:')) via.push(frame.getFunctionName() ?? '');
  }
  return { who: 'node', via };
}
