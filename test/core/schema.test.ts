import { expect, test } from 'vitest';
import { UsageError } from '../../harness/support/errors.ts';
import {
  arrayOf,
  checkArgument,
  checkValue,
  integerFrom,
  optional,
  record,
} from '../../harness/support/schema.ts';

const FIELDS = { sizes: arrayOf(integerFrom(0), { most: 2 }), tries: optional(integerFrom(1, 3)) };
const OPTIONS = record(FIELDS);

test.for([
  [{ sizes: [1, -1] }, TypeError, 'options.sizes[1]'],
  [{ sizes: Array(1) }, TypeError, 'options.sizes[0]'],
  [{ sizes: [], tries: 4 }, TypeError, 'an integer from 1 to 3'],
  [{ sizes: [], constructor: 1 }, TypeError, 'options has no field "constructor"'],
  [{ sizes: [1, 2, 3] }, RangeError, 'options.sizes has 3 entries; the limit is 2'],
] as const)('a mismatch has the class of its caller: %$', ([value, ApiError, message]) => {
  expect(() => checkValue('options', value, OPTIONS)).toThrow(UsageError);
  expect(() => checkValue('options', value, OPTIONS)).toThrow(message);
  expect(() => checkArgument('options', value, OPTIONS)).toThrow(ApiError);
  expect(() => checkArgument('options', value, OPTIONS)).toThrow(message);
});

test('a field is named after a call, or alone in a file', () => {
  expect(() => checkValue('open:', {}, OPTIONS)).toThrow(/^open: sizes is missing/);
  expect(() => checkValue('open:', 1, OPTIONS)).toThrow(/^open is 1/);
  expect(() => checkValue('', {}, OPTIONS)).toThrow(/^sizes is missing/);
});

test('a record can drop the fields that it does not know', () => {
  const value = checkValue('', { sizes: [1], later: 1 }, record(FIELDS, 'drop'));
  expect(value).toStrictEqual({ sizes: [1] });
});
