import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { check, filesBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';

test("the loader's own requests are not served", async ({ rig, files }) => {
  files.intercept();
  await rig.load('node:os', { from: import.meta.dirname });
  expect(files.calls('statSync')).toEqual([]);
});

test.for(['createReadStream', 'createWriteStream'])('a leak from %s has its line', async (make) => {
  const { failure } = await check(async (rig) => {
    const files = await rig.use(filesBackend);
    files.intercept();
    files.mayFail();
    fs.writeFileSync(files.scratch('a'), 'text');
    await new Promise((resolve) => fs[make](files.scratch('a')).on('open', resolve));
  });
  expect(failure?.kinds).toEqual(['leak']);
  expect(failure?.report).toMatch(/opened +\S*schedule\.test\.ts:18/);
});

test('with steps: false, requests are answered and kept in the ledger, but are no steps', async () => {
  const { failure } = await check(async (rig) => {
    const files = await rig.use(filesBackend);
    files.intercept({ steps: false });
    await fsp.writeFile(files.scratch('a'), 'text');
    expect(await fsp.readFile(files.scratch('a'), 'utf8')).toBe('text');
    expect(await fs.createReadStream(files.scratch('a'), 'utf8').toArray()).toEqual(['text']);
    await expect(fsp.stat(files.scratch('b'))).rejects.toMatchObject({ code: 'ENOENT' });
    for await (const { name } of await fsp.opendir(files.scratch())) expect(name).toBe('a');
    await fsp.open(files.scratch('a'));
  });
  expect(failure).toMatchObject({ kinds: ['leak'], steps: 0, faults: [] });
});
