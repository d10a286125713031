/** Differential testing: seeded random sequences of calls, run on both sides of a backend. */
import { planOf } from '../../core/declare/backend.ts';
import { RigFailure } from '../../core/errors.ts';
import { readSettings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { Random } from '../../support/random.ts';
import { checkChoice, checkFields, checkFunction, checkInteger } from '../../support/schema.ts';
import { clip, count, printable } from '../../support/text.ts';
import type { AnyModel, Model, StepOutcome } from './model.ts';
import { shrink } from './shrink.ts';
import { Tally } from './tally.ts';
import { source, testText } from './test-text.ts';
import { compare, type Disagreement, generate, knownAs } from './trial.ts';

export interface CompareOptions {
  /** Default: 100. */
  readonly sequences?: number | undefined;
  /** The most steps in a sequence, besides those of `setup` and `finish`. Default: 60. */
  readonly steps?: number | undefined;
  /** Default: `STUNTRIG_SEED`, or else 1. */
  readonly seed?: number | undefined;
  /** The number of the first sequence. The seed and its number decide a sequence. Default: 1. */
  readonly first?: number | undefined;
  /** Default: true. */
  readonly shrink?: boolean | undefined;
  /** How long the real side may take over a step before it counts as pending. Default: 20 s. */
  readonly patienceMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface Agreement {
  readonly sequences: number;
  /** How many calls had the same outcome on both sides. */
  readonly calls: number;
  /** How many sequences each known difference ended. */
  readonly known: Readonly<Record<string, number>>;
  /** All that, and the operations that were never called or never succeeded, as text. */
  readonly summary: string;
}

const MODEL_FIELDS = [
  'backend',
  'setup',
  'actions',
  'weights',
  'finish',
  'views',
  'viewError',
  'awaitsAll',
  'known',
];
const OPTION_FIELDS = ['sequences', 'steps', 'seed', 'first', 'shrink', 'patienceMs', 'signal'];
const OUTCOME_WIDTH = 400;

export async function compareSides<Api, Faults, Controls>(
  given: Model<Api, Faults, Controls>,
  options: CompareOptions = {},
): Promise<Agreement> {
  const model = checkModel(given as unknown as AnyModel);
  checkOptions(options);
  const { shard, seed: settingsSeed = 1 } = readSettings();
  const { sequences = 100, steps = 60, seed = settingsSeed, first = 1, signal } = options;
  const { patienceMs = 20_000 } = options;
  const tally = new Tally(model);

  for (let number = first; number < first + sequences; number++) {
    signal?.throwIfAborted();
    if (shard && (number - 1) % shard.count !== shard.index - 1) continue;
    const label = `${model.backend.name}, sequence ${number} from seed ${seed}`;
    const trial = { model, label, patienceMs };
    const random = new Random(seed, number);
    const verdict = await compare(trial, await generate(trial, random, 1 + random.below(steps)));
    const { disagreement: found } = verdict;
    const known = found && knownAs(model, found);
    tally.add(verdict, known);
    if (found === undefined || known !== undefined) continue;

    const shortest = options.shrink === false ? found : await shrink(trial, found, signal);
    const again = `{ seed: ${seed}, first: ${number}, sequences: 1, steps: ${steps} }`;
    const report = reportOf(model, found, shortest, again, verdict.realSide);
    throw Object.assign(new RigFailure(['disagreement'], report), {
      stack: `RigFailure: ${report}`,
    });
  }
  if (tally.calls === 0 && shard === undefined) {
    throw new RigFailure(['unfired'], `No call was compared.\n${tally.summary(seed)}`);
  }
  const known = Object.fromEntries(tally.known);
  return { sequences: tally.sequences, calls: tally.calls, known, summary: tally.summary(seed) };
}

function reportOf(
  model: AnyModel,
  found: Disagreement,
  shortest: Disagreement | undefined,
  again: string,
  realSide: string | undefined,
): string {
  const shown = shortest ?? found;
  const outcomeText = ({ status, value }: StepOutcome): string => {
    if (status === 'pending') return 'had not ended';
    return `${shown.step ? status : 'found'} ${clip(source(value), OUTCOME_WIDTH)}`;
  };
  const from = shown.lines.length < found.lines.length ? ` (from ${found.lines.length})` : '';
  return [
    printable(`disagreement: the sides of ${model.backend.name} differ in ${shown.name}`),
    `  fake  ${outcomeText(shown.fake)}\n  real  ${outcomeText(shown.real)}`,
    ...(shortest ? [] : ['A second try did not show it, so one of the sides varies by itself.']),
    `${count(shown.lines.length, 'step')}${from}, as a test that expects what the real side did:`,
    testText(model, shown),
    `To run that sequence again: ${again}${realSide ? `\nRan on: ${printable(realSide)}` : ''}`,
  ].join('\n\n');
}

function checkModel(model: AnyModel): AnyModel {
  checkFields('The model', model, MODEL_FIELDS);
  if (typeof model.backend?.name !== 'string') {
    throw new UsageError("The model's `backend` must be the result of defineBackend.");
  }
  const { name, declared } = planOf(model.backend);
  if (declared.real === undefined) throw new UsageError(`${name} has no real side to compare.`);
  for (const field of ['setup', 'finish', 'viewError'] as const) {
    if (model[field] !== undefined) checkFunction(`The model's ${field}`, model[field]);
  }
  for (const field of ['actions', 'views', 'known'] as const) {
    const functions = field === 'actions' ? model.actions : (model[field] ?? {});
    checkFields(`The model's ${field}`, functions);
    for (const key in functions) checkFunction(`The model's ${field}.${key}`, functions[key]);
  }
  checkChoice("The model's awaitsAll", model.awaitsAll, [true, false]);
  const { actions, weights = {} } = model;
  checkFields("The model's weights", weights, Object.keys(actions));
  for (const [action, weight] of Object.entries(weights)) {
    if (Number.isFinite(weight) && weight >= 0) continue;
    throw new UsageError(`The weight of ${action} is ${weight}, but must be a number from 0 up.`);
  }
  if (Object.keys(actions).some((action) => weights[action] !== 0)) return model;
  throw new UsageError('The model needs at least one action.');
}

function checkOptions(options: CompareOptions): void {
  checkFields('The second argument of compareSides', options, OPTION_FIELDS);
  for (const name of ['sequences', 'steps', 'first', 'patienceMs'] as const) {
    checkInteger(`compareSides: ${name}`, options[name], 1);
  }
  checkInteger('compareSides: seed', options.seed, Number.MIN_SAFE_INTEGER);
  checkChoice('compareSides: shrink', options.shrink, [true, false]);
}
