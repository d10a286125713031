import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codeOf } from '../../../harness/backends/chip/error.ts';
import {
  Cause,
  Exit,
  Injection,
  Limit,
  Op,
  State,
  Status,
  Step,
  Word,
} from '../../../harness/backends/chip/codes.ts';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';

const TABLES = { Status, Op, Injection, Cause, State, Step, Word, Exit, Limit };

test.for(['assembly/chip/protocol.ts', 'native/chip/protocol.h'])(
  '%s has the same numbers',
  (path) => {
    const source = readFileSync(join(PACKAGE_DIR, path), 'utf8');
    for (const [name, table] of Object.entries(TABLES)) {
      const [body = ''] = new RegExp(`(?:enum|class|struct) ${name}\\b[^}]*`).exec(source) ?? [];
      const entries = [...body.matchAll(/(\w+?)_? = (-?\d+)/g)].map(([, key, value]) => [
        key,
        Number(value),
      ]);
      expect(Object.fromEntries(entries), name).toEqual(table);
    }
  },
);

test('each error status has the code of its name', () => {
  for (const [name, status] of Object.entries(Status)) {
    if (status < 0) expect(codeOf(status)).toBe(name.replace(/[A-Z]/g, '-$&').toLowerCase());
  }
});
