import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test("the first use of one of Node's globals or modules is like every later one", async () => {
  const args = ['--import', 'tsx', `${import.meta.dirname}/fixtures/first-use.mjs`];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(JSON.parse(stdout)).toEqual({});
});
