/** Reads a scenario from a JSON file. */
import { readJson } from '../../support/json-file.ts';
import { isRecord } from '../../support/values.ts';
import { checkScenario, type SweepScenario } from './scenario.ts';

const LIMIT_MIB = 1;

/** Programs that write JSON give null for a field that they leave out. */
function withoutNullFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNullFields);
  if (!isRecord(value)) return value;
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(given.map(([key, each]) => [key, withoutNullFields(each)]));
}

/** Throws a `UsageError` that names the file, and the field or the line. */
export function readScenario(file: string): Promise<SweepScenario> {
  return readJson(file, LIMIT_MIB, (value) => checkScenario(withoutNullFields(value)));
}
