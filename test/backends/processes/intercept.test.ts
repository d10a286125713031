/** Even if interception broke, nothing here would signal a process that the test did not start. */
import childProcess, { execFile, execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs, { readFileSync } from 'node:fs';
import { open, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { check, createRig, processesBackend } from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import treeKill from 'tree-kill';
import { describe, onTestFinished } from 'vitest';
import { openHost } from '../../../harness/backends/processes/real/host.ts';
import { needs } from '../../support/prerequisites.ts';
import { ENGINE } from './support.ts';

const savedKill = process.kill.bind(process);
const savedFs = { ...fs };
const savedRuns = { execFile: promisify(execFile), exec: promisify(childProcess.exec) };
const savedExecSync = execSync;
const CMDLINE = `${ENGINE.join('\0')}\0`;

const test = base.extend<{ pid: number }>({
  pid: ({ processes }, use) => {
    processes.intercept();
    return use(processes.start(ENGINE).pid);
  },
});

describe('process.kill', () => {
  test('signals the table, and fails as Node does', ({ processes, pid }) => {
    expect(process.kill(pid, 'SIGWINCH')).toBe(true);
    process.kill(String(pid) as never);
    expect(() => process.kill(pid, 0)).toThrow(
      expect.objectContaining({ message: 'kill ESRCH', code: 'ESRCH', syscall: 'kill' }),
    );
    expect(() => process.kill(pid, 'SIGNOPE')).toThrow('Unknown signal');
    expect(processes.find(pid)!.signals).toEqual(['SIGWINCH', 'SIGTERM']);
  });

  test('is covered in a saved copy, for groups, and by faults', ({ processes, pid }) => {
    for (const target of [pid, 0, -1]) savedKill(target, 0);
    expect(processes.calls('kill').map((call) => call.args[0])).toEqual([pid, 0, -1]);
    processes.fail('kill', { fault: 'denied' });
    expect(() => process.kill(pid, 0)).toThrow('kill EPERM');
  });

  test('does not reach a real child, and neither does its own kill', async () => {
    const real = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
    onTestFinished(() => void real.stdin.end());
    await using rig = createRig();
    (await rig.use(processesBackend)).intercept();
    expect(() => process.kill(real.pid!)).toThrow('kill ESRCH');
    expect(() => real.kill()).toThrow('was started before intercept()');
    real.stdin.end();
    expect(await once(real, 'exit')).toEqual([0, null]);
  });

  test('keeps the host binding shut', ({ processes }) => {
    processes.intercept();
    expect(openHost).toThrow('out of reach during processes.intercept()');
  });
});

describe('/proc', () => {
  test('reads the same in every form', async ({ pid }) => {
    const path = `/proc/${pid}/cmdline`;
    await using handle = await open(path);
    const texts = [
      readFileSync(path, 'utf8'),
      readFileSync(new URL(`file://${path}`)).toString(),
      readFileSync(Buffer.from(`/proc//${pid}/./cmdline`), { encoding: 'utf8' }),
      readFileSync(`/proc/${pid}/task/${pid}/cmdline`, 'utf8'),
      await readFile(path, 'utf8'),
      await promisify(fs.readFile)(path, 'utf8'),
      await text(fs.createReadStream(path)),
      await handle.readFile('utf8'),
    ];
    expect(texts).toEqual(texts.map(() => CMDLINE));
  });

  test('lists the table, with the caller as self', async ({ processes, pid }) => {
    expect([process.pid, process.ppid]).toEqual([processes.caller.pid, processes.runner.pid]);
    const names = ['1', `${process.ppid}`, `${process.pid}`, `${pid}`, 'self'];
    expect(await readdir('/proc/')).toEqual(names);
    const folders = fs
      .readdirSync('/proc', { withFileTypes: true })
      .filter((it) => it.isDirectory());
    expect(folders.map((it) => it.name)).toEqual(names.slice(0, -1));
    const opened = [];
    for await (const { name } of await fs.promises.opendir('/proc')) opened.push(name);
    expect(opened).toEqual(names);
    expect(fs.readlinkSync('/proc/self')).toBe(`${process.pid}`);
    expect(readFileSync('/proc/self/comm', 'utf8')).toBe('caller\n');
  });

  test('has stat, status, exe and an owner', ({ processes, pid }) => {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').trimEnd().split(' ');
    expect(fields.slice(0, 4)).toEqual([`${pid}`, '(llama-server)', 'S', '1']);
    expect([fields.length, Number(fields[21])]).toEqual([52, processes.api.stat(pid).startTicks]);
    expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^State:\tS \(sleeping\)$/m);
    expect(fs.readlinkSync(`/proc/${pid}/exe`)).toBe(ENGINE[0]);
    expect(fs.statSync(`/proc/${pid}`).isDirectory()).toBe(true);
    expect(fs.statSync(`/proc/${pid}`).uid).toBe(process.getuid?.() ?? 1000);
  });

  test('fails as Node does for a process that is gone', async ({ processes, pid }) => {
    const path = `/proc/${pid}/stat`;
    expect(fs.existsSync(path)).toBe(true);
    processes.exit(processes.find(pid)!);
    const message = `ENOENT: no such file or directory, open '${path}'`;
    await expect(readFile(path)).rejects.toMatchObject({ message, code: 'ENOENT', path });
    expect(fs.existsSync(`/proc/${pid}`)).toBe(false);
    expect(fs.statSync(path, { throwIfNoEntry: false })).toBeUndefined();
  });

  test('an open descriptor stays with the process', async ({ processes, pid }) => {
    const fd = fs.openSync(`/proc/${pid}/cmdline`, 'r');
    const buffer = Buffer.alloc(4);
    expect([fs.readSync(fd, buffer), buffer.toString()]).toEqual([4, '/srv']);
    expect(await promisify(fs.read)(fd, buffer, 1, 3, null)).toEqual({ bytesRead: 3, buffer });
    expect(buffer.toString()).toBe('//e2');
    processes.recycle(processes.find(pid)!);
    expect(() => fs.readSync(fd, buffer, 0, 4, 0)).toThrow('ESRCH');
    fs.closeSync(fd);
  });

  test('resolves paths in every form, to a program that the machine lacks', async ({ pid }) => {
    const forms = [fs.realpathSync, fs.realpathSync.native, promisify(fs.realpath), realpath];
    const resolve = (path: string) => Promise.all(forms.map(async (form) => form(path)));
    expect(new Set(await resolve(`/proc/${pid}/exe`))).toEqual(new Set([ENGINE[0]]));
    expect(new Set(await resolve('/proc/self/stat'))).toEqual(
      new Set([`/proc/${process.pid}/stat`]),
    );
    await expect(realpath(`/proc/${pid + 1}/exe`)).rejects.toMatchObject({ code: 'ENOENT' });
    expect(fs.existsSync(ENGINE[0]!)).toBe(false);
  });

  test('has times, which are later for the next owner of a pid', async ({ processes, pid }) => {
    const first = fs.statSync(`/proc/${pid}`);
    expect(first.ctime).toEqual(new Date(first.ctimeMs));
    expect(first.ctimeMs).toBeLessThanOrEqual(Date.now() + 1000);
    expect((await stat(`/proc/${pid}`, { bigint: true })).mtimeMs).toBe(BigInt(first.mtimeMs));
    processes.recycle(processes.find(pid)!);
    expect(fs.statSync(`/proc/${pid}`).ctimeMs).toBeGreaterThan(first.ctimeMs);
    expect(fs.lstatSync('/proc/self').isSymbolicLink()).toBe(true);
  });

  test('is behind saved copies, and all of a FileHandle and a Dir', async ({ processes, pid }) => {
    const path = `/proc/${pid}/cmdline`;
    expect(savedFs.readFileSync(path, 'utf8')).toBe(CMDLINE);
    expect(await promisify(savedFs.readFile)(path, 'utf8')).toBe(CMDLINE);
    expect(processes.calls().map((it) => it.op)).toEqual(['cmdline', 'cmdline']);
    const handle = await open(path);
    expect((await handle.stat()).isFile()).toBe(true);
    expect(await text(handle.createReadStream())).toBe(CMDLINE);
    const dir = await promisify(fs.opendir)(`/proc/${pid}/task`);
    const entry = await new Promise((resolve) => dir.read((_error, it) => resolve(it?.name)));
    expect(entry).toBe(`${pid}`);
    await dir.close();
    expect(await promisify(fs.exists)(path)).toBe(true);
    expect(() => fs.copyFileSync(path, '/no/such/copy')).toThrow('is not modelled');
  });

  test("the rest of the caller's folder is the machine's", ({ processes, skip }) => {
    needs(skip, 'linux');
    processes.intercept();
    expect(fs.realpathSync('/proc/self/cwd')).toBe(process.cwd());
  });

  test('names a file that it does not model, and leaves other files alone', ({ pid }) => {
    expect(() => readFileSync(`/proc/${pid}/maps`)).toThrow('is not modelled');
    expect(readFileSync(import.meta.filename, 'utf8')).toContain('leaves other files alone');
  });
});

describe('child_process', () => {
  test("spawn gives a child of the table's, with Node's own events", async ({ processes }) => {
    processes.intercept();
    processes.onSpawn(() => ({ ignoresTerm: true }));
    const child = spawn('/no/such/engine', ['--port', '1']);
    await once(child, 'spawn');
    expect(processes.api.cmdline(child.pid!)).toEqual(['/no/such/engine', '--port', '1']);
    child.kill();
    expect([child.killed, child.exitCode, child.signalCode]).toEqual([true, null, null]);
    child.kill('SIGKILL');
    expect(await once(child, 'close')).toEqual([null, 'SIGKILL']);
    expect(processes.find(child.pid!)!.state).toBe('gone');
    expect(child.kill()).toBe(false);
  });

  test('a failed spawn is an error event', async ({ processes }) => {
    processes.intercept();
    processes.fail('spawn', { fault: 'missing' });
    const child = spawn('/no/such/engine');
    expect((await once(child, 'error'))[0]).toMatchObject({
      code: 'ENOENT',
      path: '/no/such/engine',
    });
    expect(child.pid).toBeUndefined();
  });

  test('execFile gets the output and the code that the test gives', async ({ processes }) => {
    processes.intercept();
    processes.onSpawn(([, code]) => ({ stdout: 'hello\n', exitCode: Number(code) }));
    expect(await promisify(execFile)('/no/such/tool', ['0'])).toEqual({
      stdout: 'hello\n',
      stderr: '',
    });
    await expect(promisify(execFile)('/no/such/tool', ['3'])).rejects.toMatchObject({ code: 3 });
  });

  test.for(['execFile', 'exec'] as const)(
    'the timeout of a promisified %s is on the virtual clock',
    async (name) => {
      const { failure } = await check(
        async (rig) => {
          const processes = await rig.use(processesBackend);
          processes.intercept();
          const run = savedRuns[name] as (file: string, options: object) => Promise<unknown>;
          const before = Date.now();
          await expect(run('/no/such/tool', { timeout: 60_000 })).rejects.toMatchObject({
            killed: true,
            signal: 'SIGTERM',
          });
          expect(Date.now() - before).toBeGreaterThanOrEqual(60_000);
          processes.onSpawn(() => ({ exitCode: 0, stdout: 'done' }));
          const { stdout } = (await run('/no/such/tool', { timeout: 5 })) as { stdout: string };
          expect([stdout, rig.choose('run', [1, 2])]).toContain('done');
        },
        { faults: 0, timers: 'last', leftoverTimers: 'fail' },
      );
      expect(failure?.report).toBeUndefined();
    },
  );

  test("a wait for `close` hangs on a grandchild's pipe, and the report names it", async () => {
    const { failure } = await check(
      async (rig) => {
        const processes = await rig.use(processesBackend);
        processes.intercept();
        processes.onSpawn(() => ({ children: [{ argv: ['helper'] }] }));
        await once(spawn('/no/such/shell', { timeout: 100 }), 'close');
      },
      { faults: 0 },
    );
    expect(failure?.kinds).toEqual(['deadlock']);
    expect(failure?.report).toMatch(/helper \(\d+\) keeps its output open/);
  });

  test('whatever would run a real program is refused', ({ processes }) => {
    processes.intercept();
    expect(() => savedExecSync('true')).toThrow('would run a real program');
    expect(() => childProcess.spawnSync('true')).toThrow('would run a real program');
    expect(() => childProcess.fork('a.py', { execPath: 'python' })).toThrow('only a Node script');
  });

  test('tree-kill, unmodified, hits a bystander', async ({ rig, processes, pid, skip }) => {
    needs(skip, 'linux');
    const worker = processes.start({ argv: ['worker'], parent: processes.find(pid)! });
    processes.onSpawn((argv) =>
      argv.at(-1) === `${pid}` ? { stdout: `${worker.pid}\n`, exitCode: 0 } : { exitCode: 1 },
    );
    const bystander = processes.recycle(worker, { at: 'spawn', nth: 2 });
    rig.ledger.expect('wrong-process');
    await new Promise((resolve) => treeKill(pid, 'SIGKILL', resolve));
    expect(processes.signals()).toContainEqual({
      decoy: bystander,
      signal: 'SIGKILL',
      hit: 'stale',
    });
  });
});

test('everything is put back, and a second table is refused meanwhile', async () => {
  const globals = () => [
    process.pid,
    process.ppid,
    Reflect.get(process, '_kill'),
    readFileSync,
    readFile,
    Reflect.get(childProcess.ChildProcess.prototype, 'spawn'),
  ];
  const before = globals();
  const [first, second] = [createRig(), createRig()];
  const processes = await first.use(processesBackend);
  processes.intercept();
  const { pid } = processes.start(ENGINE);
  expect((await second.use(processesBackend)).intercept).toThrow('cannot be concurrent');
  await Promise.all([first.close(), second.close()]);
  expect(globals()).toEqual(before);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(execSync('echo real', { encoding: 'utf8' })).toMatch(/^real\r?\n$/);
});
