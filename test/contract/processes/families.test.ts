/** Groups, sessions, orphans and children: what the fake and Linux must agree on. */
import { describe } from 'vitest';
import { expect, test } from 'stuntrig/vitest';
import { codeOf, ENGINE } from '../../backends/processes/support.ts';

describe('groups', () => {
  test('a group outlives its reaped leader', ({ processes: { api, start, exit } }) => {
    const leader = start({ argv: ENGINE, leads: 'group', children: [{ argv: ['worker'] }] });
    exit(leader);
    expect(codeOf(() => api.kill(leader.pid))).toBe('ESRCH');
    expect(codeOf(() => api.kill(-leader.pid))).toBe('ok');
    expect(codeOf(() => api.kill(-leader.pid))).toBe('ESRCH');
    expect(leader.children[0]!.signals).toEqual(['SIGTERM']);
  });

  test('a process that leads none cannot be signalled as one', ({ processes: { api, start } }) => {
    const { pid } = start(ENGINE);
    expect(codeOf(() => api.kill(-pid, 0))).toBe('ESRCH');
  });

  test('one permitted member makes a success', ({ processes: { api, start } }) => {
    const children = [{ argv: ['mine'] }];
    const other = start({ argv: ENGINE, leads: 'session', otherUser: true, children });
    expect(codeOf(() => api.kill(-other.pid))).toBe('ok');
    expect(codeOf(() => api.kill(-other.pid))).toBe('EPERM');
    expect([other.signals, other.children[0]!.signals]).toEqual([[], ['SIGTERM']]);
  });

  test("pid 0 is the caller's group, and -1 everybody else", ({ processes }) => {
    const { api, caller, runner } = processes;
    const child = processes.find(api.spawn(['child']))!;
    const daemon = processes.find(api.spawn(['daemon'], { detached: true }))!;
    api.kill(0, 'SIGWINCH');
    api.kill(-1, 'SIGURG');
    expect([caller, runner, child, daemon].map((it) => it.signals.join())).toEqual([
      'SIGWINCH',
      'SIGWINCH,SIGURG',
      'SIGWINCH,SIGURG',
      'SIGURG',
    ]);
  });

  test('TSTP stops a job, but not an orphaned group', ({ processes: { api, start } }) => {
    const shell = start({ argv: ['sh'], leads: 'session' });
    const job = start({ argv: ENGINE, parent: shell, leads: 'group' });
    api.kill(shell.pid, 'SIGTSTP');
    api.kill(job.pid, 'SIGTSTP');
    expect([api.stat(shell.pid).state, api.stat(job.pid).state]).toEqual(['S', 'T']);
  });

  test('a stopped job whose shell exits is hung up', ({ processes }) => {
    const shell = processes.start({ argv: ['sh'], leads: 'session' });
    const job = processes.start({ argv: ENGINE, parent: shell, leads: 'group', stopped: true });
    expect(processes.recycle(shell).state).toBe('running');
    expect(job.exit).toEqual({ code: null, signal: 'SIGHUP' });
  });
});

describe('orphans', () => {
  test('pass to pid 1', ({ processes: { api, start } }) => {
    const server = start({ argv: ENGINE, children: [{ argv: ['worker'] }] });
    const worker = server.children[0]!;
    expect(api.stat(worker.pid).ppid).toBe(server.pid);
    api.kill(server.pid, 'SIGKILL');
    expect(api.stat(worker.pid)).toMatchObject({ ppid: 1, state: 'S' });
  });

  test('pass to the nearest subreaper, which reaps them', ({ processes: { api, start } }) => {
    const outer = start({ argv: ['outer'], subreaper: true });
    const inner = start({ argv: ['inner'], subreaper: true, parent: outer });
    const server = start({ argv: ENGINE, parent: inner });
    const worker = start({ argv: ['worker'], parent: server });
    api.kill(server.pid);
    expect(api.stat(worker.pid).ppid).toBe(inner.pid);
    api.kill(worker.pid);
    expect(api.list()).not.toContain(worker.pid);
  });

  test('a stopped parent leaves a zombie until it is continued', ({
    processes: { api, start },
  }) => {
    const server = start({ argv: ENGINE, stopped: true, children: [{ argv: ['worker'] }] });
    const { pid } = server.children[0]!;
    api.kill(pid);
    expect(api.stat(pid).state).toBe('Z');
    api.kill(server.pid, 'SIGCONT');
    expect(api.list()).not.toContain(pid);
  });
});

describe('children of the caller', () => {
  test('are in its group unless detached', ({ processes: { api, runner } }) => {
    const [child, daemon] = [api.spawn(ENGINE), api.spawn(ENGINE, { detached: true })];
    expect(api.stat(child)).toMatchObject({
      ppid: api.getpid(),
      pgid: runner.pid,
      sid: runner.pid,
    });
    expect(api.stat(daemon)).toMatchObject({ ppid: api.getpid(), pgid: daemon, sid: daemon });
  });

  test('stay zombies, and keep their pid, until waited for', ({ processes }) => {
    const { api } = processes;
    const pid = api.spawn(ENGINE);
    expect(api.tryWait(pid)).toBeUndefined();
    api.kill(pid, 'SIGINT');
    expect(api.stat(pid).state).toBe('Z');
    expect(() => processes.recycle(processes.find(pid)!)).toThrow('has to wait for it');
    expect(api.tryWait(pid)).toEqual({ code: null, signal: 'SIGINT' });
    expect(codeOf(() => api.tryWait(pid))).toBe('ECHILD');
  });

  test('wait resolves at the exit, and may leave the zombie', async ({ processes }) => {
    const { api } = processes;
    const pid = api.spawn(ENGINE);
    const exited = api.wait(pid, { reap: false });
    processes.exit(processes.find(pid)!, 3);
    expect(await exited).toEqual({ code: 3, signal: null });
    expect(api.list()).toContain(pid);
    expect(await api.wait(pid)).toEqual({ code: 3, signal: null });
    expect(api.list()).not.toContain(pid);
  });

  test("waiting for another's child is ECHILD", async ({ processes: { api, start } }) => {
    await expect(api.wait(start(ENGINE).pid)).rejects.toMatchObject({ code: 'ECHILD' });
    await expect(api.wait(1)).rejects.toMatchObject({ code: 'ECHILD' });
  });

  test('a recycled pid is reissued only once it has been waited for', ({ processes }) => {
    const { api } = processes;
    const pid = api.spawn(ENGINE);
    const bystander = processes.recycle(processes.find(pid)!, { at: 'kill' });
    api.kill(pid);
    expect(bystander.state).toBe('unstarted');
    api.tryWait(pid);
    expect(bystander).toMatchObject({ state: 'running', signals: [] });
  });
});
