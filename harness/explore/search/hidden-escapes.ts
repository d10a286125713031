/** Repeats a failing run to explain an escape that shows only in its effect. */
import type { Finding } from '../../core/findings.ts';
import { Run, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { WakeFinder } from '../run/wake-finder.ts';
import { Follow } from '../strategies/follow.ts';

const lacksLine = (it: Finding): boolean => it.kind === 'escape' && it.evidence.length === 0;
const isDeadlock = (it: Finding): boolean => it.kind === 'deadlock';

/** The run's findings, with a line for an escape that has none. */
export function* withEscapeLine(setup: RunSetup, run: Run): RunScript<readonly Finding[]> {
  if (!run.findings.some(lacksLine)) return run.findings;
  const wakeFinder = new WakeFinder();
  yield new Run(setup, run.bounds, new Follow(run.choices.values), { wakeFinder, patient: true });
  return run.findings.map((it) => (lacksLine(it) ? { ...it, evidence: wakeFinder.evidence } : it));
}

/** A run waits only a moment to be woken. The verdict must not depend on how fast a module loads. */
export function* slowImportIn(setup: RunSetup, run: Run): RunScript<Finding | undefined> {
  const deadlock = run.madeResource ? run.findings.find(isDeadlock) : undefined;
  if (deadlock === undefined) return undefined;
  const wakeFinder = new WakeFinder();
  const again = new Run(setup, run.bounds, new Follow(run.choices.values), { wakeFinder });
  yield again;
  const site = wakeFinder.imported;
  if (!site || (!wakeFinder.isImporting && again.findings.some(isDeadlock))) return undefined;
  const message =
    'the code started an import()\nImport the module before the search, or load its importer with rig.load.';
  const evidence = [{ role: 'started', origin: { site } }];
  return { kind: 'escape', message, evidence, step: deadlock.step };
}
