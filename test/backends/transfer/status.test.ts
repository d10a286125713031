import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TransferError } from 'stuntrig';
import { Status } from '../../../harness/backends/transfer/codes.ts';

const normal = (name: string): string => name.replaceAll('_', '').toLowerCase();
const CODES = Object.fromEntries(
  Object.entries(Status).map(([name, code]) => [normal(name), code]),
);

function codesIn(path: string, definition: RegExp): Record<string, number> {
  const source = readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8');
  return Object.fromEntries(
    [...source.matchAll(definition)].map(([, name, code]) => [normal(name!), Number(code)]),
  );
}

test('the adapter has the same status codes', () => {
  expect(codesIn('native/transfer/status.h', /Status k(\w+) = (.+);/g)).toEqual(CODES);
});

test('the fake has all but those that only real NIXL or the host gives', () => {
  const { unsafe: _unsafe, timedout: _timedOut, held: _held, ...others } = CODES;
  const { detached: _detached, unknown: _unknown, canceled: _canceled, ...rest } = others;
  expect(codesIn('assembly/transfer/status.ts', /const (\w+) = (.+);/g)).toEqual(rest);
});

test('a status of a later NIXL is tolerated, and kept', () => {
  const error = new TransferError('postXferReq', -42);
  expect([error.code, error.status]).toEqual(['unknown', -42]);
  expect(error.message).toBe('postXferReq failed (unknown, status -42)');
});
