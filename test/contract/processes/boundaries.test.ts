/** Odd arguments, and what the seam refuses. */
import { expect, test } from 'stuntrig/vitest';
import { codeOf, ENGINE } from '../../backends/processes/support.ts';

test("no pid of the table's is one that a kernel can have", ({ processes: { api, start } }) => {
  start(ENGINE);
  const pids = api.list().filter((pid) => pid !== 1);
  expect(Math.min(...pids)).toBeGreaterThan(2 ** 22);
});

test("none of the machine's pids names anything in the table", ({ processes: { api, start } }) => {
  const { pid } = start({ argv: ENGINE, leads: 'group' });
  for (const other of [process.pid, pid - 5_000_000, 5_000_000, 5_000_001, 2 ** 31 - 1]) {
    expect([codeOf(() => api.kill(other, 0)), codeOf(() => api.kill(-other, 0))]).toEqual([
      'ESRCH',
      'ESRCH',
    ]);
    expect(codeOf(() => api.stat(other))).toBe('ENOENT');
  }
  expect(codeOf(() => api.pidfdOpen(0))).toBe('EINVAL');
  expect(codeOf(() => api.cmdline(-pid))).toBe('ENOENT');
});

test('a pid that is no integer is refused, and not taken for 0', ({ processes }) => {
  for (const pid of [undefined, null, Number.NaN, '', 0.5, 2 ** 32]) {
    expect(() => processes.api.kill(pid as never, 'SIGWINCH')).toThrow('must be a 32-bit integer');
  }
  expect(() => processes.api.kill(0, 'WINCH' as never)).toThrow('is no signal');
  expect(processes.signals()).toEqual([]);
});

test("init is another user's", ({ processes: { api } }) => {
  expect(api.stat(1)).toMatchObject({ comm: 'init', ppid: 0, state: 'S' });
  expect(api.cmdline(1)).toEqual(['/sbin/init']);
  expect(codeOf(() => api.kill(1, 0))).toBe('EPERM');
});

test('the caller survives any signal, which its group does not', ({ processes }) => {
  const { api, caller, runner } = processes;
  const pidfd = api.pidfdOpen(caller.pid);
  api.kill(caller.pid, 'SIGTERM');
  api.pidfdSendSignal(pidfd, 'SIGSTOP');
  api.kill(0, 'SIGKILL');
  expect(api.stat(caller.pid)).toMatchObject({ state: 'S', ppid: 1 });
  expect([caller.signals, runner.state]).toEqual([['SIGTERM', 'SIGSTOP', 'SIGKILL'], 'gone']);
  api.pidfdClose(pidfd);
});

test('a closed, forged or leaked pidfd is reported', ({ rig, processes: { api, start } }) => {
  const { pid } = start(ENGINE);
  const pidfd = api.pidfdOpen(pid);
  api.pidfdClose(pidfd);
  for (const kind of ['use-after-release', 'foreign-handle', 'leak']) rig.ledger.expect(kind);
  expect(() => api.pidfdSendSignal(pidfd)).toThrow('use-after-release');
  expect(() => api.pidfdSendSignal(999 as never)).toThrow('foreign-handle');
  api.pidfdOpen(pid);
});

test('a command line of 64 KiB passes, and a longer one names the limit', ({ processes }) => {
  const argv = ['x', 'y'.repeat(64 * 1024 - 3)];
  expect(processes.api.cmdline(processes.start(argv).pid)).toEqual(argv);
  expect(() => processes.start([...argv, ''])).toThrow('the limit is 65536');
});

test('an unkillable process outlasts KILL', ({ processes: { api, start } }) => {
  const engine = start({ argv: ENGINE, unkillable: true });
  api.kill(engine.pid, 'SIGKILL');
  expect(api.stat(engine.pid).state).toBe('D');
});
