/** Reads a flag's value as a setting's is read. */
import { asInteger, cleaned, type Parser } from '../support/spelling.ts';
import { type Arguments, BadArguments } from './command.ts';

export const asCount: Parser<number> = (text, refuse) => {
  const wrong = (): never => refuse('a whole number from 1 up');
  return asInteger(text, wrong) >= 1 ? Number(text) : wrong();
};

export function flag<T>(args: Arguments, name: string, parse: Parser<T>): T | undefined {
  const text = args.one(name);
  if (text === undefined) return undefined;
  return parse(cleaned(text), (expected) => {
    throw new BadArguments(`--${name} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}
