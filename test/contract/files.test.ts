/** Under `intercept()`, both sides must give what Node gives without it. */
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { promisify } from 'node:util';
import { check, filesBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { comparable, populate, PROGRAMS } from '../backends/files/programs.ts';
import { scratchDir } from '../support/scratch.ts';

// Node's `cp` keeps the `opendir` that it finds at its first use.
await fsp.cp('/no/such/file', '/no/such/copy').catch(() => {});

describe.for(Object.entries(PROGRAMS))('%s', ([, program]) => {
  const answersIn = async (dir: string) => comparable(await program(dir), dir);

  test('in a plain test', async ({ files }) => {
    const nodes = await answersIn(populate(scratchDir()));
    files.intercept();
    expect(await answersIn(populate(files.scratch()))).toEqual(nodes);
    expect(files.calls().length).toBeGreaterThan(0);
  });

  test('in each run of a search, which finds the folder as it was', async ({ rig }) => {
    rig.fakeOnly('a search');
    const nodes = await answersIn(populate(scratchDir()));
    const dir = populate(scratchDir());
    const answers: unknown[] = [];
    const { failure } = await check(
      async (run) => {
        (await run.use(filesBackend)).intercept();
        run.choose('run', [1, 2]);
        answers.push(await answersIn(dir));
      },
      { faults: 0, runs: 3 },
    );
    expect(failure?.report).toBeUndefined();
    expect(answers.length).toBeGreaterThan(1);
    expect(answers).toEqual(answers.map(() => nodes));
  });
});

describe('the ledger', () => {
  const [open, close, read] = [promisify(fs.open), promisify(fs.close), promisify(fs.read)];
  const FILE = import.meta.filename;

  test('takes any mix of sync and async calls', async ({ files }) => {
    const early = fs.openSync(FILE, 'r');
    files.intercept();
    await close(fs.openSync(FILE, 'r'));
    fs.closeSync(await open(FILE, 'r'));
    expect((await read(early, Buffer.alloc(3), 0, 3, 0)).bytesRead).toBe(3);
    await close(early);
    expect(files.calls('close').map((it) => it.status)).toEqual(['returned', 'returned']);
  });

  test.for(['open', 'opendir'] as const)('finds a leak of %s', async (name, { rig, files }) => {
    files.intercept();
    rig.ledger.expect('leak');
    await fsp[name](import.meta.dirname);
  });

  test('finds a second close, though another file was opened since', async ({ rig, files }) => {
    files.intercept();
    rig.ledger.expect('double-release');
    const fd = await open(FILE, 'r');
    await close(fd);
    await using other = await fsp.open(FILE);
    await expect(close(fd)).rejects.toMatchObject({ code: 'EBADF', syscall: 'close' });
    expect((await other.stat()).isFile()).toBe(true);
  });

  test('finds a use after the close', async ({ rig, files }) => {
    files.intercept();
    rig.ledger.expect('use-after-release');
    const fd = fs.openSync(FILE, 'r');
    fs.closeSync(fd);
    await expect(read(fd, Buffer.alloc(1), 0, 1, 0)).rejects.toMatchObject({ code: 'EBADF' });
  });

  test('finds a close under a pending read', async ({ rig, files }) => {
    files.intercept();
    rig.ledger.expect('release-in-use');
    const fd = fs.openSync(FILE, 'r');
    const held = files.hold('read');
    const reading = read(fd, Buffer.alloc(1), 0, 1, 0);
    fs.closeSync(fd);
    held.resume();
    await expect(reading).rejects.toMatchObject({ code: 'EBADF' });
  });
});

describe('faults', () => {
  test("have Node's text and fields", async ({ files }) => {
    files.intercept();
    const [from, to] = [files.scratch('from'), files.scratch('to')];
    files.fail('open', { fault: 'exhausted' });
    await expect(fsp.writeFile(from, 'x')).rejects.toMatchObject({
      message: `EMFILE: too many open files, open '${from}'`,
      code: 'EMFILE',
      syscall: 'open',
      path: from,
    });
    files.fail('writeSync', { fault: 'noSpace' });
    expect(() => fs.writeFileSync(from, 'x')).toThrow('ENOSPC: no space left on device, write');
    files.fail('rename', { fault: 'denied' });
    await expect(fsp.rename(from, to)).rejects.toMatchObject({
      message: `EACCES: permission denied, rename '${from}' -> '${to}'`,
      dest: to,
    });
    files.fail('read');
    await expect(promisify(fs.readFile)(import.meta.filename)).rejects.toThrow('EIO: i/o error');
  });

  test("a short call moves half, which Node's own loops make up for", async ({ files }) => {
    files.intercept();
    const path = files.scratch('file');
    await using handle = await fsp.open(path, 'w+');
    files.fail('write', { fault: 'short', always: true });
    files.fail('read', { fault: 'short', always: true });
    expect((await handle.write('abcdef')).bytesWritten).toBe(3);
    await handle.appendFile('ghijk');
    expect((await handle.read(Buffer.alloc(8), 0, 8, 0)).bytesRead).toBe(4);
    expect(await fsp.readFile(path, 'utf8')).toBe('abcghijk');
    expect(await promisify(fs.readFile)(path, 'utf8')).toBe('abcghijk');
  });

  test('a full disk does not fail what needs no room', async ({ files }) => {
    files.intercept();
    files.fail('mkdir', { fault: 'noSpace' });
    await expect(fsp.mkdir(files.scratch())).rejects.toMatchObject({ code: 'EEXIST' });
    await expect(fsp.mkdir(files.scratch('new'))).rejects.toMatchObject({ code: 'ENOSPC' });
  });
});
