/** The numbers that are written in more than one language. */
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Errno, PHASES, Trait } from '../../../harness/backends/processes/codes.ts';
import { signalNumber } from '../../../harness/backends/processes/signals.ts';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';

const plain = (name: string) =>
  name
    .replace(/^k(?=[A-Z])/, '')
    .replaceAll('_', '')
    .toLowerCase();
const plainKeys = (entries: Iterable<readonly [string, number]>) =>
  Object.fromEntries(Array.from(entries, ([name, value]) => [plain(name), value]));

function constantsIn(file: string) {
  const matches = readFileSync(join(PACKAGE_DIR, file), 'utf8').matchAll(/(\w+) = (-?\d+)[;,]/g);
  return plainKeys(Array.from(matches, ([, name, value]) => [name!, Number(value)] as const));
}

test('the fake and the helper have the same traits and phases', () => {
  const { stuck, ...real } = plainKeys(Object.entries(Trait));
  const phases = plainKeys(PHASES.map((phase, index) => [phase, index] as const));
  expect(constantsIn('assembly/processes/constants.ts')).toMatchObject({
    ...real,
    stuck,
    ...phases,
  });
  expect(constantsIn('native/processes/protocol.h')).toMatchObject(real);
});

test.runIf(process.platform === 'linux')("errors and signals have Linux's numbers", () => {
  const errors = Object.entries(constants.errno).map(([name, value]) => [name, -value] as const);
  const signals = Object.entries(constants.signals);
  const inFake = Object.entries(constantsIn('assembly/processes/constants.ts'));
  expect(Object.fromEntries(errors)).toMatchObject(Errno);
  expect(plainKeys([...errors, ...signals])).toMatchObject(
    Object.fromEntries(inFake.filter(([name]) => /^(?:e|sig)/.test(name))),
  );
  expect(signals.filter(([name, value]) => signalNumber('', name as never) !== value)).toEqual([]);
});
