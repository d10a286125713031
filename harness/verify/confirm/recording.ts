/** What a run did on the fakes, in the form in which it can be forced on the real sides. */
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { StepRequest } from '../../core/seam/pacer.ts';
import type { Waiting } from '../../explore/run/observer.ts';
import { callText } from '../../report/calls.ts';
import { captureStack, siteIn, siteText } from '../../support/call-site.ts';

/** The way to a real side is deeper than a report's stacks reach, and the line must be the same. */
const FRAME_LIMIT = 100;

/** When something happened. */
export interface Time {
  /** As a report numbers it. */
  readonly step: number;
  readonly elapsedMs: number;
}

export interface EventNote {
  readonly backend: string;
  readonly actor: string;
  readonly label: string;
}

/** Something that the code did. On the real sides, the nth with a key stands for the fake's nth. */
export interface Expected extends Time {
  readonly key: string;
  /** For a report. */
  readonly text: string;
  /** The index of its tick. */
  readonly tick: number;
  /** It may have been the fake's own doing, as a timer may, or it changed nothing. */
  readonly optional: boolean;
  readonly call?: CallRecord | undefined;
  /** For a sync call: the events that came just before it. */
  readonly events?: readonly EventNote[];
  /** For a choice or a fault: which one it was, of how many. */
  readonly draw?: { readonly value: number; readonly count: number };
}

/** Something that the scheduler or a fake did. `microtask` counts microtasks from the tick's start. */
export type Move = Time & { readonly microtask: number } & (
    | { readonly kind: 'release' | 'answer'; readonly expected: Expected }
    | { readonly kind: 'event'; readonly event: EventNote }
  );

/** All that happened between two quiet moments: one step, or two in one tick. */
export interface Tick {
  readonly moves: Move[];
  readonly expectations: Expected[];
}

export type Naming = Pick<Expected, 'key' | 'text'>;

export function namingOf(what: Waiting): Naming {
  switch (what.kind) {
    case 'request':
      return requestNaming(what.request);
    case 'timer':
      return callbackNaming(`timer of ${what.timer.delayMs} ms`);
    case 'immediate':
      return callbackNaming('immediate');
    case 'idle':
      return { key: 'idle', text: 'a wait for rig.idle()' };
    case 'finalizer':
      return { key: 'finalizer', text: 'the drop of a finalized object' };
  }
}

function requestNaming({ kind, name, location, call }: StepRequest): Naming {
  const texts = {
    call: call ? `the call ${callText(call)}` : name,
    word: `the ${name} on the word ${location}`,
    step: `the step "${name}"`,
    start: `the start of ${name}`,
    join: 'the end of all the actors',
  };
  return { key: `${kind} ${location} ${name}`, text: texts[kind] };
}

export function syncCallNaming(backend: string, call: CallRecord): Naming {
  return { key: `sync ${backend} ${call.op}`, text: `the call ${callText(call)}` };
}

export function drawNaming(kind: 'choice' | 'fault', label: string): Naming {
  return {
    key: `${kind} ${label}`,
    text: `the ${kind} ${kind === 'fault' ? 'in ' : ''}"${label}"`,
  };
}

/** The line that is running tells the code's own timers and immediates from a side's. */
function callbackNaming(what: string): Naming {
  return { key: `${what} ${siteText(siteIn(captureStack(FRAME_LIMIT)))}`, text: what };
}
