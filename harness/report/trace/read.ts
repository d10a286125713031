/** Reads a trace file and checks all of it, so that the page can trust every index. */
import { readJson } from '../json-file.ts';
import { clip, count } from '../text.ts';
import {
  ACCESSES,
  CALL_STAGES,
  EVENT_LIMIT,
  FILE_LIMIT_MIB,
  TRACE_FORMAT,
  TRACE_VERSION,
  type TraceEvent,
  type TraceEvidence,
  type TraceFile,
  type TraceFinding,
  type TraceHandle,
  type TraceSite,
} from './format.ts';

type Check<T> = (value: unknown, field: string) => T;
type Fields = Readonly<Record<string, unknown>>;

export function readTrace(file: string): Promise<TraceFile> {
  return readJson(file, FILE_LIMIT_MIB, checkTrace);
}

/** Fields that this version does not know are left out, so later releases may add some. */
function checkTrace(value: unknown): TraceFile {
  if (!isFields(value) || value['format'] !== TRACE_FORMAT) {
    throw new Error(`It is not a trace: its \`format\` is not "${TRACE_FORMAT}".`);
  }
  const version = whole(value['version'], 'version');
  if (version !== TRACE_VERSION) {
    throw new Error(
      `Its \`version\` is ${version}, and this stuntrig reads version ${TRACE_VERSION}. ` +
        'Open it with the release that wrote it, or a later one.',
    );
  }
  const into = (name: string): Check<number> => {
    const { length } = list((item) => item)(value[name], name);
    return expecting(
      `an index into \`${name}\`, which has ${count(length, 'item')}`,
      (it) => isWhole(it) && it < length,
    );
  };
  const [event, handle, site] = [into('events'), into('handles'), into('sites')];
  return object<TraceFile>({
    format: () => TRACE_FORMAT,
    version: () => TRACE_VERSION,
    test: optional(text),
    summary: text,
    report: text,
    token: optional(text),
    replay: optional(text),
    findings: list(
      object<TraceFinding>({
        kind: text,
        message: text,
        evidence: list(
          object<TraceEvidence>({
            role: text,
            note: optional(text),
            actor: optional(text),
            site: optional(site),
            event: optional(event),
          }),
        ),
      }),
    ),
    failingEvent: optional(event),
    failingStep: optional(whole),
    omitted: whole,
    actors: list(text),
    words: list(text),
    handles: list(
      object<TraceHandle>({
        name: text,
        backend: text,
        parent: optional(handle),
        opened: optional(event),
        released: optional(event),
      }),
    ),
    sites: list(
      object<TraceSite>({
        file: text,
        line: whole,
        name: optional(text),
        via: optional(site),
        source: optional(object({ firstLine: whole, lines: list(text) })),
      }),
    ),
    events: list(
      object<TraceEvent>({
        step: whole,
        ms: optional(amount),
        actor: into('actors'),
        text,
        site: optional(site),
        call: optional(oneOf(CALL_STAGES)),
        start: optional(event),
        fault: optional(text),
        handles: optional(list(handle)),
        word: optional(into('words')),
        access: optional(oneOf(ACCESSES)),
        microtasks: optional(whole),
      }),
    ),
  })(value, '');
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isWhole(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function expecting<T>(expected: string, accepts: (value: unknown) => boolean): Check<T> {
  return (value, field) => {
    if (accepts(value)) return value as T;
    throw new Error(`\`${field}\` is ${describe(value)}, but must be ${expected}.`);
  };
}

function describe(value: unknown): string {
  if (value === undefined) return 'missing';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'number') return String(value);
  return isFields(value) ? 'an object' : clip(JSON.stringify(value), 40);
}

const text = expecting<string>('a string', (it) => typeof it === 'string');
const whole = expecting<number>('a whole number from 0 up', isWhole);
const amount = expecting<number>(
  'a number from 0 up',
  (it) => Number.isFinite(it) && Number(it) >= 0,
);
const anyList = expecting<unknown[]>('a list', Array.isArray);
const anyObject = expecting<Fields>('an object', isFields);

function oneOf<T extends string>(names: readonly T[]): Check<T> {
  return expecting(`one of ${names.join(', ')}`, (it) => names.includes(it as T));
}

/** Tools that rewrite JSON often put `null` for a field that has no value. */
function optional<T>(check: Check<T>): Check<T | undefined> {
  return (value, field) =>
    value === undefined || value === null ? undefined : check(value, field);
}

function list<T>(check: Check<T>): Check<T[]> {
  return (value, field) => {
    const items = anyList(value, field);
    if (items.length > EVENT_LIMIT) {
      const limit = count(EVENT_LIMIT, 'item');
      throw new Error(
        `\`${field}\` has ${count(items.length, 'item')}, past the limit of ${limit}.`,
      );
    }
    return items.map((item, at) => check(item, `${field}[${at}]`));
  };
}

function object<T>(checks: { [Name in keyof Required<T>]: Check<T[Name]> }): Check<T> {
  const named = Object.entries<Check<unknown>>(checks);
  return (value, field) => {
    const fields = anyObject(value, field);
    const checked: Record<string, unknown> = {};
    for (const [name, check] of named) {
      checked[name] = check(fields[name], field === '' ? name : `${field}.${name}`);
    }
    return checked as T;
  };
}
