/** One sequence: it runs on the fake, and then on the real side for as long as the two agree. */
import { isDeepStrictEqual } from 'node:util';
import { planOf } from '../../core/declare/backend.ts';
import type { FailureKind } from '../../core/errors.ts';
import type { Random } from '../../support/random.ts';
import type { AnyModel, Difference, StepOutcome } from './model.ts';
import { type Moment, PENDING, Player } from './player.ts';
import type { ModelStep } from './step.ts';
import { Writer } from './writer.ts';

export interface TranscriptLine {
  readonly step: ModelStep;
  readonly isAsync: boolean;
  /** Whether the fake had something left to do by itself. */
  readonly stirs: boolean;
  /** Missing if the next step overlaps it. */
  readonly moment: Moment | undefined;
}

/** What the fake did. */
export interface Transcript {
  readonly lines: readonly TranscriptLine[];
  readonly atClose: readonly FailureKind[];
}

export interface Disagreement extends Difference {
  /** The step whose outcomes differ, unless it is the findings that do. */
  readonly step: ModelStep | undefined;
  /** The fake's, up to where the difference showed. */
  readonly lines: readonly TranscriptLine[];
  /** All that the real side's ledger found in those. */
  readonly findings: readonly FailureKind[];
}

export interface Comparison {
  /** The lines on which the sides agreed. */
  readonly agreed: readonly TranscriptLine[];
  readonly disagreement?: Disagreement;
  /** Why the real side could not run the rest. */
  readonly fakeOnly?: string | undefined;
  readonly realSide: string | undefined;
}

export interface DifferentialTrial {
  readonly model: AnyModel;
  readonly label: string;
  readonly patienceMs: number;
}

/** An action may have nothing to work on yet, so a sequence draws this many for each of its steps. */
const DRAWS_PER_STEP = 5;

/** Writes a sequence of about `length` steps, each action in view of what the fake has done so far. */
export function generate(
  trial: DifferentialTrial,
  random: Random,
  length: number,
): Promise<Transcript> {
  const { backend, setup, actions, weights, finish } = trial.model;
  // Each sequence leaves some actions out, so that others can pile up without being undone.
  const all = Object.keys(actions).filter((name) => weights?.[name] !== 0);
  const kept = random.chance(0.5) ? all.filter(() => random.chance(0.7)) : all;
  const names = kept.length > 0 ? kept : all;
  let total = 0;
  const limits = names.map((name) => (total += weights?.[name] ?? 1));

  return onFake(trial, function* (player, lines) {
    const writer = new Writer(player, random, Object.keys(planOf(backend).kinds));
    if (setup) yield writer.write(setup);
    const end = lines.length + length;
    for (let draws = 0; lines.length < end && draws < DRAWS_PER_STEP * length; draws++) {
      const drawn = random.float() * total;
      yield writer.write(actions[names[limits.findIndex((limit) => drawn < limit)]!]!);
    }
    if (finish) yield writer.write(finish);
  });
}

export function repeat(trial: DifferentialTrial, steps: readonly ModelStep[]): Promise<Transcript> {
  return onFake(trial, () => [steps]);
}

async function onFake(
  { model, label, patienceMs }: DifferentialTrial,
  batches: (player: Player, lines: readonly TranscriptLine[]) => Iterable<readonly ModelStep[]>,
): Promise<Transcript> {
  const player = await Player.open(model, 'fake', label);
  const lines: TranscriptLine[] = [];
  try {
    for (const steps of batches(player, lines)) {
      for (const [index, step] of steps.entries()) {
        if (player.canRun(step)) {
          player.start(step);
          const isAsync = player.promises.has(step);
          lines.push({ step, isAsync, stirs: player.hasEvents, moment: undefined });
        }
        const last = lines.at(-1);
        if (last === undefined || last.moment || (step.overlaps && steps[index + 1])) continue;
        lines[lines.length - 1] = { ...last, moment: await player.settle([], patienceMs) };
      }
    }
    return { lines, atClose: await player.close() };
  } finally {
    await player.close();
  }
}

export async function compare(
  trial: DifferentialTrial,
  { lines, atClose }: Transcript,
): Promise<Comparison> {
  const player = await Player.open(trial.model, 'hardware', trial.label);
  const realSide = player.description;
  const findings: FailureKind[] = [];
  const differ = async (count: number, found: Found): Promise<Comparison> => {
    findings.push(...(await player.close()));
    const shown = lines.slice(0, count);
    const after = shown.map((line) => line.step.name);
    const disagreement = { ...found, after, lines: shown, findings };
    return { agreed: shown.slice(0, -1), disagreement, realSide };
  };
  try {
    for (const [index, { step, moment }] of lines.entries()) {
      // Only an overlapping step can have failed here unnoticed, and the next moment shows that.
      if (player.canRun(step)) player.start(step);
      if (moment === undefined) continue;
      const real = await player.settle(moment.ended.keys(), trial.patienceMs);
      const { fakeOnly } = player;
      if (fakeOnly !== undefined) return { agreed: lines.slice(0, index), fakeOnly, realSide };
      findings.push(...real.findings);
      const found = differenceIn(moment, real);
      if (found) return await differ(index + 1, found);
    }
    const real = await player.close();
    findings.push(...real);
    const found = differenceOfFindings('close', atClose, real);
    return found ? await differ(lines.length, found) : { agreed: lines, realSide };
  } finally {
    await player.close();
  }
}

type Found = Pick<Disagreement, 'name' | 'step' | 'fake' | 'real'>;

function differenceIn(ofFake: Moment, ofReal: Moment): Found | undefined {
  for (const step of new Set([...ofFake.ended.keys(), ...ofReal.ended.keys()])) {
    const fake = ofFake.ended.get(step) ?? PENDING;
    const real = ofReal.ended.get(step) ?? PENDING;
    if (!isDeepStrictEqual(fake, real)) return { name: step.name, step, fake, real };
  }
  return differenceOfFindings('findings', ofFake.findings, ofReal.findings);
}

function differenceOfFindings(name: string, fake: unknown, real: unknown): Found | undefined {
  if (isDeepStrictEqual(fake, real)) return undefined;
  const listed = (value: unknown): StepOutcome => ({ status: 'returned', value });
  return { name, step: undefined, fake: listed(fake), real: listed(real) };
}

/** The description under which the model lists it, if it does. */
export function knownAs({ known = {} }: AnyModel, difference: Difference): string | undefined {
  return Object.keys(known).find((description) => known[description]!(difference));
}
