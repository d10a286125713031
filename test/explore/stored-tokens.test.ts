/** Tokens that users have pinned must go on meaning the same run. Add to these; never remake them. */
import { replay } from 'stuntrig';
import { expect, test } from 'vitest';
import tokens from './fixtures/tokens-v1.json' with { type: 'json' };
import tokensV2 from './fixtures/tokens-v2.json' with { type: 'json' };
import { storedWithTime } from './stored-scenario-v2.ts';
import { stored } from './stored-scenario.ts';

test.for(tokens)('%s is the run %j', async ([token, order]) => {
  const { failure } = await replay(stored, token!);
  expect(failure?.report.split('\n')[0]).toBe(`assertion: ${order}`);
});

test.for(tokensV2)('%s is the run %j', async ([token, order]) => {
  const { failure } = await replay(storedWithTime, token!);
  expect(failure?.report.split('\n')[0]).toBe(`assertion: ${order}`);
});
