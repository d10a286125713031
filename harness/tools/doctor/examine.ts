/** What `stuntrig doctor` finds. This is also the form of its JSON. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { extname } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import BUILT_IN from '../../backends/index.ts';
import { type Mode, modeOf, type Settings, unknownVariables } from '../../core/settings.ts';
import type { MemoryReading } from '../../hardware/memory/gauge.ts';
import { machineGauge } from '../../hardware/memory/machine.ts';
import { type LockHolder, lockHolders } from '../../hardware/pool/locks.ts';
import { ownNames, slipAmong } from '../../settings/mode-names.ts';
import { UsageError } from '../../support/errors.ts';
import { timeText } from '../../support/text.ts';
import { checksOf } from './checks.ts';

export interface CheckOutcome {
  readonly status: 'ok' | 'missing' | 'untried';
  /** What is there, or the cause and the remedy. */
  readonly detail: string;
}

export interface PartDiagnosis extends CheckOutcome {
  readonly part: string;
  /** The mode that needs it. */
  readonly side: Mode;
  /** The command that gets it, where one does. */
  readonly command?: string | undefined;
}

export interface BackendDiagnosis {
  readonly name: string;
  readonly mode: Mode;
  /** Whether it can run in that mode. */
  readonly ok: boolean;
  readonly parts: readonly PartDiagnosis[];
}

export interface Diagnosis {
  readonly ok: boolean;
  readonly mode: Mode;
  readonly backends: readonly BackendDiagnosis[];
  readonly memory: MemoryReading;
  readonly locks: readonly LockHolder[];
  readonly unknownVariables: readonly string[];
  /** The names in the mode that are no built-in backend's. */
  readonly unknownBackends: readonly string[];
}

export const BACKEND_NAMES: readonly string[] = Object.keys(BUILT_IN);

const PROBE = fileURLToPath(new URL(`probe${extname(import.meta.url)}`, import.meta.url));
const PROBE_LIMIT_MS = 60_000;
/** As the backends' messages quote them. */
const COMMAND = /(?<=`)(?:npx|npm|sudo|sysctl) [^`]+|apt-get install [\w +-]+/;

export async function examine(settings: Settings, names: readonly string[]): Promise<Diagnosis> {
  const unknownBackends = ownNames(settings);
  for (const name of names) {
    const slip = slipAmong(settings, unknownBackends, name);
    if (slip) throw new UsageError(slip.message);
  }
  const backends = await Promise.all(names.map((name) => examineBackend(settings, name)));
  return {
    ok: backends.every((backend) => backend.ok),
    mode: settings.mode,
    backends,
    memory: machineGauge(settings).read(),
    locks: lockHolders(settings),
    unknownVariables: unknownVariables(),
    unknownBackends,
  };
}

async function examineBackend(settings: Settings, name: string): Promise<BackendDiagnosis> {
  const mode = modeOf(settings, name);
  const outcomes = await probe(name, settings.hangTimeoutMs ?? PROBE_LIMIT_MS);
  const parts = (await checksOf(name)).map(({ part, side }, index): PartDiagnosis => {
    const { status, detail } = outcomes[index] ?? { status: 'untried', detail: 'not reached' };
    const command = status === 'missing' ? COMMAND.exec(detail)?.[0] : undefined;
    return { part, side, status, detail, command };
  });
  const ok = parts.every(({ side, status }) => side !== mode || status === 'ok');
  return { name, mode, ok, parts };
}

/** Ends with what became of the process, which is the outcome of a check that gave none. */
async function probe(name: string, limitMs: number): Promise<CheckOutcome[]> {
  const child = spawn(process.execPath, [...process.execArgv, PROBE, name], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    timeout: limitMs,
    killSignal: 'SIGKILL',
  });
  const [lines, [code, signal]] = await Promise.all([
    text(child.stdio[3] as Readable),
    once(child, 'exit') as Promise<[number | null, string | null]>,
  ]);
  const end = child.killed
    ? `hung for ${timeText(limitMs)}`
    : `ended the process with ${signal ?? `status ${code}`}`;
  const outcomes = lines.split('\n').slice(0, -1);
  return [
    ...outcomes.map((line) => JSON.parse(line) as CheckOutcome),
    { status: 'missing', detail: `Trying it ${end}.` },
  ];
}
