import { inspect } from 'node:util';
import type { CallRecord } from '../core/calls.ts';
import type { TraceEntry } from '../core/trace.ts';
import { clip } from './text.ts';

const VALUE_WIDTH = 32;
const ARGS_WIDTH = 60;
/** Handles and opaque objects were replaced by text when the call was recorded. */
const STANDS_FOR_OBJECT = /^(?:[^\s'"]+#\d+|\[.*\])$/;

export function entryText({ what, starts }: TraceEntry): string {
  if (typeof what === 'string') return what;
  if (!starts) return `${callText(what)}${outcomeText(what)}`;
  const hangs = what.status === 'pending' && what.fault !== undefined;
  return `${callText(what)} ${hangs ? `hangs [fault: ${what.fault}]` : 'starts'}`;
}

export function callText({ op, on, args }: CallRecord): string {
  const name = on === undefined ? op : `${on}.${op.slice(op.lastIndexOf('.') + 1)}`;
  return `${name}(${clip(args.map(valueText).join(', '), ARGS_WIDTH)})`;
}

function outcomeText({ status, result, fault }: CallRecord): string {
  const injected = fault === undefined ? '' : ` [fault: ${fault}]`;
  if (status === 'refused') return ' refused';
  if (status === 'threw') return ` throws${injected || ` ${clip(String(result), ARGS_WIDTH)}`}`;
  return `${result === undefined ? '' : ` -> ${valueText(result)}`}${injected}`;
}

function valueText(value: unknown): string {
  if (typeof value === 'string' && STANDS_FOR_OBJECT.test(value)) return clip(value, VALUE_WIDTH);
  return clip(inspect(value, { breakLength: Infinity, compact: true, depth: 1 }), VALUE_WIDTH);
}
