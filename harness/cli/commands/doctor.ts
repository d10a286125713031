/** `stuntrig doctor` */
import { readSettings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { listOf } from '../../support/text.ts';
import { BACKEND_NAMES, examine } from '../../tools/doctor/examine.ts';
import { diagnosisText } from '../../tools/doctor/text.ts';
import { BadArguments, type CliCommand } from '../command.ts';

function backendNamed(operand: string): string {
  const name = operand.trim().toLowerCase();
  if (BACKEND_NAMES.includes(name)) return name;
  throw new BadArguments(
    `there is no backend ${JSON.stringify(operand)}. There are: ${listOf(BACKEND_NAMES)}.`,
  );
}

function printJson(fields: object): void {
  console.log(JSON.stringify({ version: 1, ...fields }, undefined, 2));
}

export const command: CliCommand = {
  summary: 'Say what each backend has and lacks, and fail if the chosen mode cannot run',
  operands: '[BACKEND...]',
  flags: { json: { help: 'print the findings as JSON' } },
  async run(args) {
    const named = [...new Set(args.operands.map(backendNamed))];
    try {
      const diagnosis = await examine(readSettings(), named.length > 0 ? named : BACKEND_NAMES);
      if (args.has('json')) printJson(diagnosis);
      else console.log(diagnosisText(diagnosis));
      return diagnosis.ok ? 0 : 1;
    } catch (error) {
      if (args.has('json') && error instanceof UsageError)
        printJson({ ok: false, error: error.message });
      throw error;
    }
  },
};
