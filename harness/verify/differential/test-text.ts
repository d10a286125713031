/** Prints a disagreement as a Vitest test that expects what the real side did. */
import { inspect } from 'node:util';
import { printable } from '../../support/text.ts';
import type { AnyModel, StepOutcome } from './model.ts';
import { isPlain, type ModelStep, Ref, sourcesOf } from './step.ts';
import type { Disagreement, TranscriptLine } from './trial.ts';

/** The built-in backends, each of which has a fixture of its name. */
const FIXTURES = new Set([
  'transfer',
  'chips',
  'processes',
  'sessions',
  'files',
  'threads',
  'webgpu',
]);
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

const quoted = (text: string): string =>
  printable(inspect(text, { maxStringLength: null, breakLength: Infinity }));
const member = (key: string | number): string =>
  IDENTIFIER.test(String(key)) ? `.${key}` : `[${typeof key === 'number' ? key : quoted(key)}]`;

/** JavaScript that makes the value. */
export function source(value: unknown, nameOf: (step: ModelStep) => string = () => '?'): string {
  const of = (item: unknown): string => source(item, nameOf);
  if (value instanceof Ref) {
    const { step, path, sign, offset } = value;
    const shift = offset === 0 ? '' : ` ${offset < 0 ? '-' : '+'} ${Math.abs(offset)}`;
    return `${sign < 0 ? '-' : ''}${nameOf(step)}${path.map(member).join('')}${shift}`;
  }
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'function') return value.name || 'aFunction';
  if (Array.isArray(value)) return `[${value.map(of).join(', ')}]`;
  if (value instanceof Map || value instanceof Set) {
    return `new ${value.constructor.name}(${of([...value])})`;
  }
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    const items = [...(value as Uint8Array)];
    const type = value.constructor.name;
    if (Buffer.isBuffer(value)) return `Buffer.from(${of(items)})`;
    if (items.every((item) => item === 0)) return `new ${type}(${items.length})`;
    return `${type}.of(${items.map(of).join(', ')})`;
  }
  if (!isPlain(value)) return printable(inspect(value, { breakLength: Infinity }));
  const fields = Object.entries(value).map(
    ([key, item]) => `${IDENTIFIER.test(key) ? key : quoted(key)}: ${of(item)}`,
  );
  return fields.length === 0 ? '{}' : `{ ${fields.join(', ')} }`;
}

export function testText(model: AnyModel, disagreement: Disagreement): string {
  const { name } = model.backend;
  const standIn = FIXTURES.has(name) ? name : 'standIn';
  const body = [
    ...(FIXTURES.has(name) ? [] : ['const standIn = await rig.use(backend);']),
    `const { api } = ${standIn};`,
    ...disagreement.findings.map((kind) => `rig.ledger.expect(${quoted(kind)});`),
    ...new Printer(model, disagreement, standIn).statements(),
  ];
  const title = quoted(`${name}: ${disagreement.name} is as on the real side`);
  const fixtures = FIXTURES.has(name) ? `rig, ${name}` : 'rig';
  return [
    `test(${title}, async ({ ${fixtures} }) => {`,
    ...body.map((it) => `  ${it}`),
    '});',
  ].join('\n');
}

class Printer {
  readonly #model: AnyModel;
  readonly #disagreement: Disagreement;
  readonly #standIn: string;
  readonly #used: ReadonlySet<ModelStep>;
  readonly #numbers: ReadonlyMap<ModelStep, number>;

  constructor(model: AnyModel, disagreement: Disagreement, standIn: string) {
    const steps = disagreement.lines.map((line) => line.step);
    this.#model = model;
    this.#disagreement = disagreement;
    this.#standIn = standIn;
    this.#used = new Set(steps.flatMap(sourcesOf));
    this.#numbers = new Map(steps.map((step, index) => [step, index + 1]));
  }

  statements(): string[] {
    const { lines, step: differing, real } = this.#disagreement;
    const outcomes = new Map(lines.flatMap((line) => [...(line.moment?.ended ?? [])]));
    if (differing) outcomes.set(differing, real);
    const unawaited = new Set<ModelStep>();
    const statements: string[] = [];
    let stirs = false;
    for (const line of lines) {
      const { step, isAsync, moment } = line;
      const isLeft =
        isAsync && !(moment?.ended.has(step) && (step !== differing || real.status !== 'pending'));
      if (isLeft) {
        unawaited.add(step);
        statements.push(`const ${this.#promise(step)} = ${this.#call(step)};`);
        statements.push(`${this.#promise(step)}.catch(() => {});`);
      } else {
        statements.push(this.#ending(line, this.#call(step), outcomes.get(step)!));
      }
      stirs ||= line.stirs || isLeft;
      if (moment === undefined) continue;
      if (stirs) statements.push('await rig.idle();');
      stirs = false;
      for (const earlier of unawaited) {
        if (!(earlier === differing ? line === lines.at(-1) : moment.ended.has(earlier))) continue;
        const pending = { step: earlier, isAsync: true };
        statements.push(this.#ending(pending, this.#promise(earlier), outcomes.get(earlier)!));
      }
    }
    return statements;
  }

  /** The statement that waits for the step, and checks as much of it as matters. */
  #ending(
    line: Pick<TranscriptLine, 'step' | 'isAsync'>,
    expression: string,
    outcome: StepOutcome,
  ): string {
    const { step, isAsync } = line;
    const differs = step === this.#disagreement.step;
    if (outcome.status === 'pending') {
      return `expect(await Promise.race([${expression}, rig.idle().then(() => 'pending')])).toBe('pending');`;
    }
    if (outcome.status === 'threw') {
      const expected = source(outcome.value);
      const isRaw = differs && isPlain(outcome.value) && this.#model.viewError === undefined;
      if (isAsync) {
        return `await expect(${expression}).rejects.${isRaw ? `toMatchObject(${expected})` : 'toThrow()'};`;
      }
      return `expect(() => ${expression}).toThrow(${isRaw ? `expect.objectContaining(${expected})` : ''});`;
    }
    const result = `${isAsync ? 'await ' : ''}${expression}`;
    if (differs && this.#disagreement.fake.status === 'returned') {
      const viewed = this.#model.views?.[step.name]
        ? `model.views${member(step.name)}(${result}, ${this.#standIn})`
        : result;
      return `expect(${viewed}).toEqual(${source(outcome.value)});`;
    }
    return this.#used.has(step) ? `const ${this.#name(step)} = ${result};` : `${result};`;
  }

  #call({ kind, name, on, args }: ModelStep): string {
    const of = (value: unknown): string => source(value, (step) => this.#name(step));
    if (kind === 'value') return of(args[0]);
    if (kind === 'constant') return name;
    if (kind === 'read') return on ? of(on) : `${this.#standIn}${member(name)}`;
    const owner = { api: 'api', new: 'new api', standIn: this.#standIn, method: of(on) }[kind];
    return `${owner}${member(name)}(${args.map(of).join(', ')})`;
  }

  /** `createAgent` as the third step gives `agent3`. */
  #name(step: ModelStep): string {
    const word = /[A-Z]*[a-z]*$/.exec(step.name)![0].toLowerCase() || 'result';
    return `${word}${this.#numbers.get(step)}`;
  }

  #promise(step: ModelStep): string {
    return `call${this.#numbers.get(step)}`;
  }
}
