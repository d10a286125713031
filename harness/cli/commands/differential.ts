/** `stuntrig differential` */
import BUILT_IN from '../../backends/index.ts';
import { RigFailure } from '../../core/errors.ts';
import { asInteger, cleaned } from '../../support/spelling.ts';
import { listOf } from '../../support/text.ts';
import { compareSides } from '../../verify/differential/compare-sides.ts';
import { type Arguments, BadArguments, type CliCommand } from '../command.ts';

const NAMES = Object.keys(BUILT_IN) as (keyof typeof BUILT_IN)[];

function integer(args: Arguments, name: string, least = -Infinity): number | undefined {
  const text = args.one(name);
  if (text === undefined) return undefined;
  const refuse = (): never => {
    const range = least > -Infinity ? ` from ${least} up` : '';
    throw new BadArguments(
      `--${name} is ${JSON.stringify(text)}, but must be a whole number${range}.`,
    );
  };
  const value = asInteger(cleaned(text).replaceAll(/(?<=\d)[,_](?=\d{3})/g, ''), refuse);
  return value >= least ? value : refuse();
}

/** The singular names a backend too, as it does in prose. */
function backendNamed(text: string): keyof typeof BUILT_IN {
  const word = cleaned(text).toLowerCase();
  const name = NAMES.find((it) => [word, `${word}s`, `${word}es`].includes(it));
  if (name !== undefined) return name;
  throw new BadArguments(
    `There is no backend ${JSON.stringify(text)}. There are: ${listOf(NAMES)}.`,
  );
}

export const command: CliCommand = {
  summary: "Compare the built-in fakes with this machine's real sides, on random calls",
  operands: '[BACKEND...]',
  flags: {
    sequences: { value: 'N', help: 'for each backend; default: 100' },
    steps: { value: 'N', help: 'the most in a sequence; default: 60' },
    seed: { value: 'N', help: 'default: STUNTRIG_SEED, or else 1' },
    first: { value: 'N', help: 'the number of the first sequence; default: 1' },
  },
  async run(args) {
    const options = {
      sequences: integer(args, 'sequences', 1),
      steps: integer(args, 'steps', 1),
      seed: integer(args, 'seed'),
      first: integer(args, 'first', 1),
    };
    let status = 0;
    for (const name of args.operands.length > 0 ? args.operands.map(backendNamed) : NAMES) {
      try {
        console.log((await compareSides(await BUILT_IN[name].loadModel(), options)).summary);
      } catch (error) {
        if (!(error instanceof RigFailure)) throw error;
        console.log(error.message);
        status = 1;
      }
    }
    return status;
  },
};
