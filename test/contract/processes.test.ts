/**
 * What the fake and Linux must agree on. A decoy's state is read after a call or `rig.idle()`,
 * since on the fake an exit is an event that a plain test fires only then.
 */
import { describe } from 'vitest';
import { expect, test } from 'stuntrig/vitest';
import { codeOf, ENGINE } from '../backends/processes/support.ts';

describe('a running process', () => {
  test('is listed, with its command line as it was given', ({ processes: { api, start } }) => {
    const argv = ['/srv/my models/serve', '', 'two\nlines', 'nœud 🚀', ''];
    const { pid } = start(argv);
    expect(api.list()).toEqual([1, api.stat(api.getpid()).ppid, api.getpid(), pid]);
    expect(api.cmdline(pid)).toEqual(argv);
    expect(api.exe(pid)).toBe(argv[0]);
    expect(api.stat(pid)).toMatchObject({ pid, comm: 'serve', state: 'S', ppid: 1, threads: 1 });
  });

  test('has a comm of 15 bytes, raw in stat', ({ processes: { api, start } }) => {
    const { pid } = start(['/bin/a) S 1 (b\nc and more']);
    expect(api.stat(pid)).toMatchObject({ comm: 'a) S 1 (b\nc and', state: 'S', ppid: 1 });
    expect(api.stat(start(['ééééééééé']).pid).comm).toBe('ééééééé\uFFFD');
  });

  test('dies of TERM, and is reaped', ({ processes: { api, start } }) => {
    const engine = start(ENGINE);
    api.kill(engine.pid);
    expect(api.list()).not.toContain(engine.pid);
    expect(engine).toMatchObject({
      state: 'gone',
      signals: ['SIGTERM'],
      exit: { code: null, signal: 'SIGTERM' },
    });
  });

  test('may ignore TERM, but not KILL', ({ processes: { api, start } }) => {
    const engine = start({ argv: ENGINE, ignoresTerm: true });
    for (const signal of [0, 'SIGTERM', 'SIGWINCH', 'SIGTERM'] as const)
      api.kill(engine.pid, signal);
    expect(api.stat(engine.pid).state).toBe('S');
    api.kill(engine.pid, 'SIGKILL');
    expect(codeOf(() => api.kill(engine.pid, 0))).toBe('ESRCH');
    expect(engine.signals).toEqual(['SIGTERM', 'SIGWINCH', 'SIGTERM', 'SIGKILL']);
  });

  test('may be slow to exit', async ({ clock, processes: { api, start } }) => {
    const engine = start({ argv: ENGINE, exitDelayMs: 3000 });
    api.kill(engine.pid);
    await clock.advance(2999);
    expect(engine.state).toBe('running');
    await clock.advance(1);
    expect(engine).toMatchObject({ state: 'gone', exit: { code: 0, signal: null } });
  });

  test('keeps its pid and start time through exec', ({ processes: { api, start, exec } }) => {
    const wrapper = start({ argv: ['/bin/sh', 'run.sh'], ignoresTerm: true });
    const before = api.stat(wrapper.pid);
    exec(wrapper, ENGINE);
    api.kill(wrapper.pid);
    expect(api.cmdline(wrapper.pid)).toEqual(ENGINE);
    expect(api.stat(wrapper.pid)).toEqual({ ...before, comm: 'llama-server' });
  });
});

describe('a zombie', () => {
  test('takes any signal, and keeps its status', ({ processes: { api, start, exit } }) => {
    const engine = start({ argv: ENGINE, staysZombie: true });
    exit(engine, 7);
    for (const signal of [0, 'SIGTERM', 'SIGKILL'] as const) api.kill(engine.pid, signal);
    expect(api.list()).toContain(engine.pid);
    expect(engine).toMatchObject({ state: 'zombie', signals: [], exit: { code: 7, signal: null } });
  });

  test('has an empty cmdline and no exe, but its comm', ({ processes: { api, start } }) => {
    const { pid } = start({ argv: ENGINE, zombie: true });
    expect(api.cmdline(pid)).toEqual([]);
    expect(api.stat(pid)).toMatchObject({ state: 'Z', comm: 'llama-server', threads: 1 });
    expect(codeOf(() => api.exe(pid))).toBe('ENOENT');
  });

  test('has a pidfd that polls readable and takes signals', ({ processes: { api, start } }) => {
    const pidfd = api.pidfdOpen(start({ argv: ENGINE, zombie: true }).pid);
    expect(api.pidfdPoll(pidfd)).toBe(true);
    expect(codeOf(() => api.pidfdSendSignal(pidfd, 'SIGKILL'))).toBe('ok');
    api.pidfdClose(pidfd);
  });

  test('once reaped gives ESRCH to signals and ENOENT to reads', ({ processes }) => {
    const { api } = processes;
    const zombie = processes.start({ argv: ENGINE, zombie: true });
    processes.reap(zombie);
    for (const call of [api.kill, api.pidfdOpen])
      expect(codeOf(() => call(zombie.pid))).toBe('ESRCH');
    for (const read of [api.cmdline, api.stat, api.exe, api.uid, api.threads]) {
      expect(codeOf(() => read(zombie.pid))).toBe('ENOENT');
    }
    expect(codeOf(() => api.procOpen(zombie.pid, 'stat'))).toBe('ENOENT');
  });
});

describe('signals', () => {
  test('an invalid one is EINVAL while the pid lives, then ESRCH', ({ processes }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    const pidfd = api.pidfdOpen(engine.pid);
    const codes = () =>
      [65, -1].flatMap((signal) => [
        codeOf(() => api.kill(engine.pid, signal)),
        codeOf(() => api.pidfdSendSignal(pidfd, signal)),
      ]);
    expect(codes()).toEqual(['EINVAL', 'EINVAL', 'EINVAL', 'EINVAL']);
    processes.exit(engine);
    expect(codes()).toEqual(['ESRCH', 'ESRCH', 'ESRCH', 'ESRCH']);
    api.pidfdClose(pidfd);
  });

  test("another user's process refuses even 0, and shows its cmdline", ({ processes }) => {
    const { api } = processes;
    const other = processes.start({ argv: ENGINE, otherUser: true });
    const pidfd = api.pidfdOpen(other.pid);
    expect(codeOf(() => api.kill(other.pid, 0))).toBe('EPERM');
    expect(codeOf(() => api.pidfdSendSignal(pidfd, 'SIGKILL'))).toBe('EPERM');
    expect(codeOf(() => api.exe(other.pid))).toBe('EACCES');
    expect(api.cmdline(other.pid)).toEqual(ENGINE);
    expect(api.uid(other.pid)).not.toBe(api.uid(api.getpid()));
    expect(other.signals).toEqual([]);
    api.pidfdClose(pidfd);
  });

  test('after STOP, TERM waits for CONT', ({ processes: { api, start } }) => {
    const engine = start(ENGINE);
    api.kill(engine.pid, 'SIGSTOP');
    api.kill(engine.pid, 'SIGTERM');
    expect(api.stat(engine.pid).state).toBe('T');
    expect(engine.signals).toEqual(['SIGSTOP']);
    api.kill(engine.pid, 'SIGCONT');
    expect(api.list()).not.toContain(engine.pid);
    expect(engine.exit).toEqual({ code: null, signal: 'SIGTERM' });
  });

  test('KILL ends a stopped process at once', ({ processes: { api, start } }) => {
    const engine = start({ argv: ENGINE, stopped: true });
    api.kill(engine.pid, 'SIGKILL');
    expect(api.list()).not.toContain(engine.pid);
    expect(engine.signals).toEqual(['SIGKILL']);
  });
});

test('a process whose main thread has exited looks like a zombie and is none', ({ processes }) => {
  const { api } = processes;
  const deviceMemory = { device: 1, usedBytes: 4096 };
  const engine = processes.start({ argv: ENGINE, mainThreadGone: true, deviceMemory });
  const pidfd = api.pidfdOpen(engine.pid);
  expect(api.stat(engine.pid)).toMatchObject({ state: 'Z', threads: 2 });
  expect(api.threads(engine.pid).map((thread) => api.cmdline(engine.pid, thread))).toEqual([
    [],
    ENGINE,
  ]);
  expect(api.pidfdPoll(pidfd)).toBe(false);
  expect(() => processes.reap(engine)).toThrow('is running');
  expect(processes.holders()).toEqual([{ pid: engine.pid, ...deviceMemory }]);

  api.pidfdSendSignal(pidfd, 'SIGTERM');
  expect(api.pidfdPoll(pidfd)).toBe(true);
  expect(processes.holders()).toEqual([]);
  api.pidfdClose(pidfd);
});

describe('pid reuse', () => {
  test('the newcomer has the pid, its own argv and a later start', ({ processes }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    const before = api.stat(engine.pid);
    const editor = processes.recycle(engine, { bystander: { argv: ['/usr/bin/editor'] } });
    expect([engine.state, editor.state, editor.pid]).toEqual(['gone', 'running', engine.pid]);
    expect(api.cmdline(engine.pid)).toEqual(['/usr/bin/editor']);
    expect(api.stat(engine.pid).startTicks).toBeGreaterThan(before.startTicks);
  });

  test('a signal by number reaches the newcomer', ({ rig, processes }) => {
    const engine = processes.start(ENGINE);
    const bystander = processes.recycle(engine);
    rig.ledger.expect('wrong-process');
    processes.api.kill(engine.pid, 'SIGKILL');
    expect(processes.signals()).toEqual([{ decoy: bystander, signal: 'SIGKILL', hit: 'stale' }]);
  });

  test('a pidfd does not reserve the number, and never reaches the newcomer', ({ processes }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    const pidfd = api.pidfdOpen(engine.pid);
    const bystander = processes.recycle(engine);
    expect(codeOf(() => api.pidfdSendSignal(pidfd, 'SIGKILL'))).toBe('ESRCH');
    expect(api.pidfdPoll(pidfd)).toBe(true);
    expect(bystander).toMatchObject({ state: 'running', signals: [] });
    api.pidfdClose(pidfd);
  });

  test("an open file gives ESRCH, never the newcomer's data", ({ processes }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    const files = [api.procOpen(engine.pid, 'cmdline'), api.procOpen(engine.pid, 'stat')];
    expect(api.procRead(files[0]!)).toBe(`${ENGINE.join('\0')}\0`);
    processes.recycle(engine);
    expect(files.map((file) => codeOf(() => api.procRead(file)))).toEqual(['ESRCH', 'ESRCH']);
    files.forEach((file) => api.procClose(file));
  });

  test('at the kill, directly after a check, is a last-instant hit', ({ processes }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    processes.acceptLastInstant();
    const bystander = processes.recycle(engine, { at: 'kill' });
    expect(api.cmdline(engine.pid)).toEqual(ENGINE);
    expect(bystander.state).toBe('unstarted');
    api.kill(engine.pid);
    expect(processes.signals()).toEqual([
      { decoy: bystander, signal: 'SIGTERM', hit: 'last-instant' },
    ]);
  });

  test.for(['group', 'session'] as const)("a %s's id is not reissued", (leads, { processes }) => {
    const leader = processes.start({ argv: ENGINE, leads });
    const member = processes.start({
      argv: ['worker'],
      parent: leader,
      leads: leads === 'session' ? 'group' : undefined,
    });
    expect(() => processes.recycle(leader)).toThrow('Linux would not reissue');
    processes.exit(member);
    expect(processes.recycle(leader).pid).toBe(leader.pid);
  });

  test('pids count upward, wrap to 300 and skip busy numbers', ({ processes }) => {
    const [first, busy, third] = [1, 2, 3].map(() => processes.start(ENGINE));
    expect([busy!.pid, third!.pid]).toEqual([first!.pid + 1, first!.pid + 2]);
    processes.exit(first!);
    processes.exit(third!);
    expect(processes.start(ENGINE).pid).toBe(third!.pid + 1);

    expect(processes.runner.pid).toBe(5_000_300);
    processes.start({ argv: ENGINE, zombie: true });
    processes.wrapPids();
    const pids = [1, 2, 3].map(() => processes.start(ENGINE).pid);
    expect(pids).toEqual([first!.pid, third!.pid, third!.pid + 3]);
  });

  test("a thread's number is free once its process has exited", ({ processes }) => {
    const engine = processes.start({ argv: ENGINE, mainThreadGone: true, staysZombie: true });
    const [, thread] = processes.api.threads(engine.pid);
    processes.exit(engine);
    processes.wrapPids();
    expect(processes.start(ENGINE).pid).toBe(thread);
  });

  test('the newcomer can share the start time', ({ processes }) => {
    const engine = processes.start(ENGINE);
    const { startTicks } = processes.api.stat(engine.pid);
    processes.recycle(engine, { sameStartTime: true });
    expect(processes.api.stat(engine.pid)).toMatchObject({ comm: 'bystander', startTicks });
  });
});
