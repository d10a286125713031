/** Reads a trace file and checks all of it, so that the page can trust every index. */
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
} from '../report/trace/format.ts';
import { readJson } from '../support/json-file.ts';
import {
  arrayOf,
  checkValue,
  integerFrom,
  oneOf,
  record,
  shape,
  type Shape,
  STRING,
} from '../support/schema.ts';
import { count } from '../support/text.ts';
import { isRecord } from '../support/values.ts';

const text = STRING;
const whole = integerFrom(0);
const amount = shape<number>('a number from 0 up', (it) => Number.isFinite(it) && Number(it) >= 0);

export function readTrace(file: string): Promise<TraceFile> {
  return readJson(file, FILE_LIMIT_MIB, checkTrace);
}

function checkTrace(value: unknown): TraceFile {
  if (!isRecord(value) || value['format'] !== TRACE_FORMAT) {
    throw new Error(`It is not a trace: its \`format\` is not "${TRACE_FORMAT}".`);
  }
  const version = checkValue('version', value['version'], whole);
  if (version !== TRACE_VERSION) {
    throw new Error(
      `Its \`version\` is ${version}, and this stuntrig reads version ${TRACE_VERSION}. ` +
        'Open it with the release that wrote it, or a later one.',
    );
  }
  const into = (name: string): Shape<number> => {
    const { length } = checkValue(
      name,
      value[name],
      list((item) => item),
    );
    return shape(
      `an index into ${name}, which has ${count(length, 'item')}`,
      (it) => Number.isInteger(it) && Number(it) >= 0 && Number(it) < length,
    );
  };
  const [event, handle, site] = [into('events'), into('handles'), into('sites')];
  const trace = object<TraceFile>({
    format: () => TRACE_FORMAT,
    version: () => TRACE_VERSION,
    test: nullable(text),
    summary: text,
    report: text,
    token: nullable(text),
    replay: nullable(text),
    findings: list(
      object<TraceFinding>({
        kind: text,
        message: text,
        evidence: list(
          object<TraceEvidence>({
            role: text,
            note: nullable(text),
            actor: nullable(text),
            site: nullable(site),
            event: nullable(event),
          }),
        ),
      }),
    ),
    failingEvent: nullable(event),
    failingStep: nullable(whole),
    omitted: whole,
    actors: list(text),
    words: list(text),
    handles: list(
      object<TraceHandle>({
        name: text,
        backend: text,
        parent: nullable(handle),
        opened: nullable(event),
        released: nullable(event),
      }),
    ),
    sites: list(
      object<TraceSite>({
        file: text,
        line: whole,
        name: nullable(text),
        via: nullable(site),
        source: nullable(object({ firstLine: whole, lines: list(text) })),
      }),
    ),
    events: list(
      object<TraceEvent>({
        step: whole,
        ms: nullable(amount),
        actor: into('actors'),
        text,
        site: nullable(site),
        call: nullable(oneOf(CALL_STAGES)),
        start: nullable(event),
        fault: nullable(text),
        handles: nullable(list(handle)),
        word: nullable(into('words')),
        access: nullable(oneOf(ACCESSES)),
        microtasks: nullable(whole),
      }),
    ),
  });
  return checkValue('', value, trace);
}

/** Tools that rewrite JSON often put `null` for a field that has no value. */
function nullable<T>(fits: Shape<T>): Shape<T | undefined> {
  return (value) => (value === undefined || value === null ? undefined : fits(value));
}

function list<T>(item: Shape<T>): Shape<T[]> {
  return arrayOf(item, { most: EVENT_LIMIT });
}

/** Fields that this version does not know are left out, so later releases may add some. */
function object<T>(fields: Parameters<typeof record<T>>[0]): Shape<T> {
  return record(fields, 'drop');
}
