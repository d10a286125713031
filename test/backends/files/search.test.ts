import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import {
  check,
  confirm,
  createRig,
  filesBackend,
  processesBackend,
  replay,
  type Rig,
} from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { needs } from '../../support/prerequisites.ts';
import { scratchDir } from '../../support/scratch.ts';
import { populate } from './programs.ts';

async function intercepting(rig: Rig, options?: { undo: boolean }) {
  const files = await rig.use(filesBackend);
  files.intercept(options);
  return files;
}

function treeOf(dir: string) {
  return (fs.readdirSync(dir, { recursive: true }) as string[]).toSorted().map((name) => {
    const stats = fs.lstatSync(join(dir, name));
    if (stats.isSymbolicLink()) return [name, fs.readlinkSync(join(dir, name))];
    const content = stats.isFile() && [fs.readFileSync(join(dir, name), 'utf8'), +stats.mtime];
    return [name, stats.mode, content];
  });
}

describe('a search', () => {
  test.for(['auto', 'dpor'] as const)('%s finds a lost update that replays', async (strategy) => {
    const scenario = async (rig: Rig) => {
      const path = (await intercepting(rig)).scratch('count');
      fs.writeFileSync(path, '');
      const add = async () => fsp.writeFile(path, `${await fsp.readFile(path, 'utf8')}|`);
      await rig.concurrently({ a: add, b: add });
      expect(fs.readFileSync(path, 'utf8')).toBe('||');
    };
    const { failure } = await check(scenario, { faults: 0, strategy });
    expect(failure?.kinds).toEqual(['assertion']);
    expect(failure?.report).toMatch(/open\('.*\/count', .* search\.test\.ts:\d+/);
    expect((await replay(scenario, failure!.token)).failure?.kinds).toEqual(['assertion']);
  });

  test('finds a descriptor that a failed write leaks, and passes the repair', async () => {
    const saving = (closesAlways: boolean) => async (rig: Rig) => {
      const path = (await intercepting(rig)).scratch('file');
      const save = async () => {
        const handle = await fsp.open(path, 'w');
        await handle.writeFile('data').catch(async (error: unknown) => {
          if (closesAlways) await handle.close();
          throw error;
        });
        await handle.close();
      };
      await save().catch(() => {});
    };
    const { failure } = await check(saving(false));
    expect([failure?.kinds, failure?.faults]).toEqual([['leak'], ['write:noSpace']]);
    expect((await check(saving(true), { faultSet: 'all' })).failure?.report).toBeUndefined();
  });

  test('gives a new file the time of the virtual clock', async () => {
    const { failure } = await check(
      async (rig) => {
        const files = await intercepting(rig);
        await new Promise((resolve) => setTimeout(resolve, 5000));
        const { scratch } = files;
        await Promise.all([fsp.writeFile(scratch('file'), 'x'), fsp.mkdir(scratch('lock'))]);
        for (const name of ['file', 'lock']) {
          expect(fs.statSync(scratch(name)).mtimeMs).toBe(Date.now());
        }
      },
      { faults: 0, runs: 10 },
    );
    expect(failure?.report).toBeUndefined();
  });

  test("serves a module of rig.load's, and not the loader's own reads", async () => {
    const module = join(scratchDir(), 'reader.cjs');
    fs.writeFileSync(module, 'exports.read = () => require("fs").promises.readFile(__filename);');
    const { failure } = await check(
      async (rig) => {
        const files = await intercepting(rig);
        const { read } = await rig.load(module);
        await rig.concurrently({ a: read, b: read });
        expect([files.calls('open').length, files.calls('openSync')]).toEqual([2, []]);
      },
      { faults: 0, runs: 5 },
    );
    expect(failure?.report).toBeUndefined();
  });

  test.for(['before', 'after'])('serves /proc too, intercepted %s the disk', async (when) => {
    const { failure } = await check(
      async (rig) => {
        const processes = await rig.use(processesBackend);
        if (when === 'before') processes.intercept();
        const files = await intercepting(rig);
        processes.intercept();
        fs.writeFileSync(files.scratch('pid'), String(processes.start(['engine']).pid));
        const nameOf = async () =>
          fsp.readFile(`/proc/${await fsp.readFile(files.scratch('pid'), 'utf8')}/comm`, 'utf8');
        expect(await Promise.all([nameOf(), nameOf()])).toEqual(['engine\n', 'engine\n']);
        expect([files.calls('open').length, processes.calls('stat').length]).toEqual([2, 2]);
      },
      { faults: 0, runs: 10 },
    );
    expect(failure?.report).toBeUndefined();
  });
});

test('a race that a search found is confirmed in the thread pool', async () => {
  async function scenario(rig: Rig) {
    const files = await rig.use(filesBackend);
    files.intercept();
    const path = files.scratch('lock');
    const take = () => fsp.access(path).catch(() => fsp.mkdir(path));
    await rig.concurrently({ a: take, b: take });
  }
  const { failure } = await check(scenario, { faults: 0 });
  expect(failure?.report).toContain('EEXIST');
  expect((await confirm(scenario, failure!.token)).answer).toBe('confirmed');
});

describe('what a run leaves', () => {
  async function ravage(dir: string) {
    const at = (name: string) => join(dir, name);
    await fsp.appendFile(at('link'), ' and more');
    await fsp.chmod(at('a.txt'), 0o400);
    await fsp.rename(at('sub'), at('moved'));
    await fsp.writeFile(at('moved/b.txt'), 'other');
    await fsp.mkdir(at('sub/deep/deeper'), { recursive: true });
    const temporary = await fsp.mkdtemp(at('temporary'));
    await fsp.writeFile(join(temporary, 'next'), 'next');
    await fsp.rename(join(temporary, 'next'), at('a.txt'));
    await fsp.rename(at('moved'), join(temporary, 'moved'));
    fs.cpSync(temporary, at('sub/copy'), { recursive: true });
    fs.rmSync(join(temporary, 'moved'), { recursive: true });
    await fsp.unlink(at('link'));
    await fsp.symlink('made', at('link'));
    await fsp.writeFile(at('link'), 'through a dangling link');
  }

  test('is undone, wherever a fault stops it', async () => {
    const dir = populate(scratchDir());
    fs.utimesSync(join(dir, 'a.txt'), 1, 1);
    fs.utimesSync(join(dir, 'sub/b.txt'), 2, 2);
    const before = treeOf(dir);
    const { failure, runs } = await check(
      async (rig) => {
        expect(treeOf(dir)).toEqual(before);
        await intercepting(rig);
        await ravage(dir).catch((error: NodeJS.ErrnoException) => {
          expect(error.code).toMatch(/^(?:EIO|ENOSPC|EMFILE)$/);
        });
      },
      { runs: 60 },
    );
    expect(failure?.report).toBeUndefined();
    expect(runs).toBeGreaterThan(20);
    expect(treeOf(dir)).toEqual(before);
  });

  test('stays with `undo: false`, and in a plain test', async () => {
    const path = join(scratchDir(), 'log');
    const append = async (rig: Rig, options?: { undo: boolean }) => {
      await intercepting(rig, options);
      await fsp.appendFile(path, rig.choose('letter', ['a', 'b']));
    };
    const rig = createRig();
    await append(rig);
    await rig.close();
    await check((run) => append(run, { undo: false }), { faults: 0 });
    expect(fs.readFileSync(path, 'utf8')).toMatch(/^a+b/);
  });

  test('has no scratch folder and no descriptor, and cleanups reach the disk', async ({ skip }) => {
    needs(skip, 'linux');
    const descriptors = () => fs.readdirSync('/proc/self/fd').length;
    const [before, own] = [descriptors(), scratchDir()];
    const scratches: string[] = [];
    const { failure } = await check(async (rig) => {
      const files = await intercepting(rig);
      scratches.push(files.scratch());
      const fd = fs.openSync(files.scratch('leaked'), 'w');
      fs.closeSync(fs.openSync(files.scratch('closed'), 'w'));
      rig.onClose(() => fsp.writeFile(join(own, 'done'), String(fs.writeSync(fd, 'x'))));
    });
    expect(failure?.kinds).toEqual(['leak']);
    expect(scratches.filter((it) => fs.existsSync(it))).toEqual([]);
    expect([descriptors(), fs.readdirSync(own)]).toEqual([before, ['done']]);
  });
});

describe('what is not served', () => {
  const FILE = import.meta.filename;

  test.for([
    ['a promise', () => fsp.stat(FILE)],
    ['a callback', () => fs.stat(FILE, () => {})],
    ['opendir', () => fs.opendir('/no/such/folder', () => {})],
  ] as const)('%s beside /proc alone is an escape that names the backend', async ([, start]) => {
    const { failure } = await check(async (rig) => {
      (await rig.use(processesBackend)).intercept();
      await start();
    });
    expect(failure?.report).toMatch(/a file system request\n.*filesBackend/);
  });

  test.for([
    ['fs.watch ', () => fs.watch(FILE).close()],
    ['fs.watchFile', () => fs.watchFile(FILE, () => {})],
    ['fs.openAsBlob', async () => (await fs.openAsBlob(FILE)).text()],
  ] as const)('%s escapes by name', async ([name, start]) => {
    const { failure } = await check(async (rig) => {
      await intercepting(rig);
      rig.onClose(() => fs.unwatchFile(FILE));
      await start();
    });
    expect(failure?.kinds).toEqual(['escape']);
    expect(failure?.report).toMatch(new RegExp(`${name}.*which .files. does not serve`));
  });

  test('a named pipe is refused', async ({ files, skip }) => {
    needs(skip, 'linux');
    execFileSync('mkfifo', [files.scratch('pipe')]);
    files.intercept();
    await expect(fsp.readFile(files.scratch('pipe'))).rejects.toThrow('may keep the call waiting');
  });

  test("the loaders' and the runner's own reads and writes", async ({ files }) => {
    const [dir, require] = [scratchDir(), createRequire(FILE)];
    fs.writeFileSync(join(dir, 'one.cjs'), 'exports.load = () => import("./two.mjs");');
    fs.writeFileSync(join(dir, 'two.mjs'), 'export const two = 2;');
    const runner = join(dir, 'node_modules/vitest/clean.cjs');
    fs.mkdirSync(join(dir, 'node_modules/vitest/old/older'), { recursive: true });
    fs.writeFileSync(
      runner,
      'const fs = require("fs"); module.exports = async () => { await fs.promises.readFile(__filename);' +
        'await fs.promises.rm(__dirname + "/old", { recursive: true }); };',
    );
    files.intercept();
    expect((await require(join(dir, 'one.cjs')).load()).two).toBe(2);
    await require(runner)();
    expect(files.calls()).toEqual([]);
    expect(fs.readdirSync(join(dir, 'node_modules/vitest'))).toEqual(['clean.cjs']);
  });
});

test('a served callback leaves Node no request to list', async ({ files }) => {
  files.intercept();
  const requests = () => process.getActiveResourcesInfo().filter((it) => it.startsWith('FSReq'));
  const before = requests();
  const done = new Promise((resolve) => fs.access(import.meta.filename, resolve));
  expect(requests()).toEqual(before);
  expect(await done).toBeNull();
});

test('a second rig is refused, and everything is put back', async () => {
  const before = [fs.opendir, fsp.opendir];
  const [first, second] = [createRig(), createRig()];
  const files = await intercepting(first);
  await expect(intercepting(second)).rejects.toThrow('cannot be concurrent');
  await Promise.all([first.close(), second.close()]);
  await fsp.readFile(import.meta.filename);
  expect([fs.opendir, fsp.opendir, files.calls()]).toEqual([...before, []]);
});

test("serves the existsSync of a module of rig.load's", async ({ rig, files }) => {
  const module = join(scratchDir(), 'looker.cjs');
  fs.writeFileSync(module, 'exports.look = () => require("fs").existsSync(__filename);');
  const { look } = await rig.load(module);
  files.intercept();
  expect([look(), files.calls('accessSync').length]).toEqual([true, 1]);
});
