import { inspect } from 'node:util';
import type { CallRecord } from '../core/declare/stand-in.ts';
import type { Lifetime, TraceEntry } from '../core/ledger/trace.ts';
import { clip } from '../support/text.ts';

const VALUE_WIDTH = 32;
const ARGS_WIDTH = 60;
const LONG_PATH = /^(?:\/|[A-Z]:\\).{30,}$/;
const PATH_TAIL = 24;
/** Handles and opaque objects were replaced by text when the call was recorded. */
const STANDS_FOR_OBJECT = /^(?:[^\s'"]+#\d+|\[.*\])$/;

export function entryText(entry: TraceEntry): string {
  const { what, starts, handles, opens } = entry;
  if (typeof what === 'string') return what;
  const call = callText({ ...what, args: withNames(what.args, handles) });
  if (!starts) return `${call}${outcomeText(what, opens)}`;
  const fault = faultOf(entry);
  return `${call} ${fault === undefined ? 'starts' : `hangs [fault: ${fault}]`}`;
}

/** A call's fault belongs to its end, or to its start if it has no end. */
export function faultOf({ what, starts }: TraceEntry): string | undefined {
  return typeof what === 'string' || (starts && what.status !== 'pending') ? undefined : what.fault;
}

export function callText({ op, on, args }: CallRecord): string {
  const name = on === undefined ? op : `${on}.${op.slice(op.lastIndexOf('.') + 1)}`;
  return `${name}(${clip(args.map(valueText).join(', '), ARGS_WIDTH)})`;
}

/** A record keeps a handle that is a number as that number, but findings speak of its name. */
function withNames(args: readonly unknown[], handles: readonly Lifetime[]): unknown[] {
  const named = [...args];
  for (const { value, name } of handles) {
    const at = value === undefined ? -1 : named.indexOf(value);
    if (at >= 0) named[at] = name;
  }
  return named;
}

function outcomeText({ status, result, fault }: CallRecord, opens: Lifetime | undefined): string {
  const injected = fault === undefined ? '' : ` [fault: ${fault}]`;
  if (status === 'refused') return ' refused';
  if (status === 'threw') return ` throws${injected || ` ${clip(String(result), ARGS_WIDTH)}`}`;
  if (result === undefined) return injected;
  return ` -> ${valueText(result === opens?.value ? opens.name : result)}${injected}`;
}

function valueText(value: unknown): string {
  if (typeof value === 'string' && STANDS_FOR_OBJECT.test(value)) return clip(value, VALUE_WIDTH);
  // The paths of one test differ at their ends.
  const isLongPath = typeof value === 'string' && LONG_PATH.test(value);
  const shown = isLongPath ? `…${value.slice(-PATH_TAIL)}` : value;
  return clip(inspect(shown, { breakLength: Infinity, compact: true, depth: 1 }), VALUE_WIDTH);
}
