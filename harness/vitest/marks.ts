/** What a test or a suite says about where it can run, and how it is judged. */
import { beforeEach, type TestContext, TestRunner } from 'vitest';
import { checkAllowances, type RuleOptions } from '../core/rules.ts';
import { modeOf, type Settings, usesHardware } from '../core/settings.ts';
import { UsageError } from '../support/errors.ts';
import { checkChoice, checkFields, checkInteger } from '../support/schema.ts';

export interface Marks extends RuleOptions {
  /** How many devices the test needs. It waits for them before its timeout starts. */
  readonly devices?: number;
  /** Why the test is skipped in fake mode. */
  readonly hardwareOnly?: string;
  /** Why the test is skipped in hardware mode. */
  readonly fakeOnly?: string;
  /** The backend whose mode decides those two, where modes differ. */
  readonly backend?: string;
  /** How the test can wedge a card. On hardware it runs only when asked for, and alone. */
  readonly quarantined?: string;
}

const TEXT_FIELDS = ['hardwareOnly', 'fakeOnly', 'backend', 'quarantined'] as const;
const FIELDS = ['devices', 'strict', 'allow', ...TEXT_FIELDS] as const;
/** Each mark has a key of its own, so that Vitest merges a suite's with its tests'. */
const KEY_PREFIX = 'stuntrig.';

const hookedSuites = new WeakSet<object>();

/** The options for `test` or `describe` that carry the marks. Spread them to add other options. */
export function marks(given: Marks): { meta: Record<string, unknown> } {
  checkFields('The argument of marks', given, FIELDS);
  checkInteger('marks: devices', given.devices, 1);
  checkChoice('marks: strict', given.strict, [true, false]);
  checkAllowances(given.allow);
  for (const field of TEXT_FIELDS) {
    if (given[field] === undefined || (typeof given[field] === 'string' && given[field])) continue;
    throw new UsageError(
      `marks: ${field} must be ${field === 'backend' ? 'a name' : 'a reason'}, as text.`,
    );
  }
  if (given.hardwareOnly && given.fakeOnly) {
    throw new UsageError('A test that is both hardwareOnly and fakeOnly would never run.');
  }
  if (given.devices !== undefined || given.quarantined !== undefined) hookCurrentSuite();
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return { meta: Object.fromEntries(entries.map(([field, value]) => [KEY_PREFIX + field, value])) };
}

/**
 * Vitest sets up automatic fixtures in the first hook that a test meets, under that hook's timeout.
 * So one with no timeout keeps the wait for devices out of the test's.
 */
function hookCurrentSuite(): void {
  const collector = TestRunner.getCurrentSuite();
  const suite = collector.suite ?? collector.file;
  if (hookedSuites.has(suite)) return;
  hookedSuites.add(suite);
  beforeEach(() => {}, 0);
}

export function marksOf({ meta }: TestContext['task']): Marks {
  const stored = meta as Record<string, unknown>;
  const keys = Object.keys(stored).filter((key) => key.startsWith(KEY_PREFIX));
  return Object.fromEntries(keys.map((key) => [key.slice(KEY_PREFIX.length), stored[key]]));
}

/** Why a test with these marks does not run under these settings, if it does not. */
export function reasonToSkip(marked: Marks, settings: Settings): string | undefined {
  const { hardwareOnly, fakeOnly, backend, quarantined } = marked;
  const mode = backend === undefined ? settings.mode : modeOf(settings, backend);
  if (hardwareOnly && mode === 'fake') return `hardware only: ${hardwareOnly}`;
  if (fakeOnly && mode === 'hardware') return `fake only: ${fakeOnly}`;
  const { quarantine = 'skip' } = settings;
  if (quarantine === 'only' && !quarantined) return 'this run is for quarantined tests';
  if (quarantine === 'skip' && quarantined && usesHardware(settings)) {
    return `quarantined: ${quarantined} (run it last, with STUNTRIG_QUARANTINE=only)`;
  }
  return undefined;
}
