/** Tokens that users have pinned must go on meaning the same run. Add to these; never remake them. */
import { replay } from 'stuntrig';
import { expect, test } from 'vitest';
import tokens from './fixtures/tokens-v1.json' with { type: 'json' };
import { stored } from './stored-scenario.ts';

test.for(tokens)('%s is the run %j', async ([token, order]) => {
  const { failure } = await replay(stored, token!);
  expect(failure?.report.split('\n')[0]).toBe(`assertion: ${order}`);
});
