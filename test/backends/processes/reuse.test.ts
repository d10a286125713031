import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRig, processesBackend, type ProcessesApi, replay, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe, vi } from 'vitest';
import { failureOf, passes } from '../../explore/support.ts';
import { closeFailure, lineHere } from '../../support/failures.ts';
import { codeOf, ENGINE } from './support.ts';

type Killer = (api: ProcessesApi, pid: number) => unknown;

function isEngine(api: ProcessesApi, pid: number): boolean {
  let argv: string[] = [];
  codeOf(() => (argv = api.cmdline(pid)));
  return argv[0] === ENGINE[0];
}

function withPidfd(api: ProcessesApi, pid: number, check: () => boolean): void {
  codeOf(() => {
    const pidfd = api.pidfdOpen(pid);
    if (check()) codeOf(() => api.pidfdSendSignal(pidfd));
    api.pidfdClose(pidfd);
  });
}

const kill: Killer = (api, pid) => codeOf(() => api.kill(pid));

/** Each with the worst hit that it allows. */
const KILLERS: [string, string | undefined, Killer][] = [
  ['no check', 'stale', kill],
  ['check, kill', 'last-instant', (api, pid) => isEngine(api, pid) && kill(api, pid)],
  [
    'check, await, kill',
    'last-instant',
    async (api, pid) => (await Promise.resolve(isEngine(api, pid))) && kill(api, pid),
  ],
  [
    'check, sleep, kill',
    'stale',
    async (api, pid) => isEngine(api, pid) && (await sleep(5, true)) && kill(api, pid),
  ],
  [
    'check, check another, kill',
    'stale',
    (api, pid) => isEngine(api, pid) && !isEngine(api, 1) && kill(api, pid),
  ],
  ['check and ignore the answer', 'stale', (api, pid) => [isEngine(api, pid), kill(api, pid)]],
  [
    'check, open a pidfd, signal',
    'stale',
    (api, pid) => isEngine(api, pid) && withPidfd(api, pid, () => true),
  ],
  [
    'open a pidfd, check, signal',
    undefined,
    (api, pid) => withPidfd(api, pid, () => isEngine(api, pid)),
  ],
];

const scenarioOf = (killer: Killer, accept: boolean) => async (rig: Rig) => {
  const processes = await rig.use(processesBackend);
  if (accept) processes.acceptLastInstant();
  await killer(processes.api, processes.start(ENGINE).pid);
};

describe('under the explorer', () => {
  test.for(KILLERS)('%s: the worst hit is %s', async ([, worst, killer]) => {
    if (worst === 'stale') {
      const { report } = await failureOf(scenarioOf(killer, true));
      expect(report).toContain('wrong-process: stale: SIGTERM reached bystander');
      return;
    }
    expect((await passes(scenarioOf(killer, worst !== undefined))).exhausted).toBe(true);
    if (worst === undefined) return;
    const { report } = await failureOf(scenarioOf(killer, false));
    expect(report).toContain('wrong-process: last-instant: SIGTERM reached bystander');
  });

  test('a hit replays from its token', async () => {
    const scenario = scenarioOf(kill, false);
    const { token } = await failureOf(scenario);
    expect((await replay(scenario, token)).failure?.kinds).toEqual(['wrong-process']);
  });

  test("the target's pid is reissued at every call in turn", async () => {
    const seen = new Set<number>();
    await passes(async (rig) => {
      const { api, start, mayRecycle, find } = await rig.use(processesBackend);
      const [other, target] = [start(['other']), start(ENGINE)];
      mayRecycle({ target, bystander: { argv: ['editor'] } });
      const calls = [
        api.list,
        api.getpid,
        () => codeOf(() => api.stat(other.pid)),
        () => api.cmdline(1),
      ];
      seen.add(calls.findIndex((call) => (call(), find(target.pid)!.argv[0] === 'editor')));
    });
    expect(seen).toEqual(new Set([-1, 0, 1, 2, 3]));
  });

  test('a killed process may be met running, as a zombie, or gone', async () => {
    const seen = new Set<string>();
    await passes(async (rig) => {
      const { api, start, mayFail } = await rig.use(processesBackend);
      mayFail();
      const { pid } = start(ENGINE);
      api.kill(pid, 'SIGKILL');
      seen.add(codeOf(() => seen.add(api.stat(pid).state)));
    });
    expect(seen).toEqual(new Set(['ok', 'S', 'Z', 'ENOENT']));
  });

  test.for(['signal 0', 'tryWait'])('polling with %s is no livelock', async (way) => {
    const scenario = async (rig: Rig) => {
      const { api, mayFail, start } = await rig.use(processesBackend);
      mayFail();
      const pid = way === 'tryWait' ? api.spawn(ENGINE) : start(ENGINE).pid;
      api.kill(pid, 'SIGKILL');
      if (way === 'tryWait') while (!api.tryWait(pid)) continue;
      else while (codeOf(() => api.kill(pid, 0)) === 'ok') continue;
    };
    expect((await passes(scenario, { runs: 100 })).exhausted).toBe(true);
  });

  test('a check of the start time fails only on the named collision', async () => {
    const scenario = (fault: 'recycled' | 'recycledInSameTick') => async (rig: Rig) => {
      const { api, start, mayFail } = await rig.use(processesBackend);
      const { pid } = start(ENGINE);
      mayFail(`list:${fault}`);
      const { startTicks } = api.stat(pid);
      api.list();
      if (api.stat(pid).startTicks === startTicks) api.kill(pid);
    };
    await passes(scenario('recycled'));
    expect((await failureOf(scenario('recycledInSameTick'))).kinds).toEqual(['wrong-process']);
  });
});

describe('in a plain test', () => {
  test('a hit fails the test, with both processes and the line', async () => {
    const rig = createRig();
    const { api, start, recycle } = await rig.use(processesBackend);
    const engine = start(ENGINE);
    recycle(engine, { bystander: { name: 'editor' } });
    api.kill(-engine.pid, 'SIGKILL');
    const line = lineHere(-1);
    const { kinds, message } = await closeFailure(rig);
    expect(kinds).toEqual(['wrong-process']);
    expect(message).toContain('stale: SIGKILL reached editor, which has the pid of llama-server');
    expect(message).toContain(line);
    expect(engine.state).toBe('gone');
  });

  test('signal 0 hits nobody, and only the first signal can be last-instant', ({
    rig,
    processes,
  }) => {
    const { api } = processes;
    const engine = processes.start(ENGINE);
    processes.acceptLastInstant();
    processes.recycle(engine, { at: 'kill', bystander: { ignoresTerm: true } });
    api.stat(engine.pid);
    rig.ledger.expect('wrong-process');
    for (const signal of ['SIGTERM', 0, 'SIGKILL'] as const) api.kill(engine.pid, signal);
    expect(processes.signals().map(({ hit }) => hit)).toEqual(['last-instant', 'stale']);
  });

  test.for([
    ['stale', () => new Promise(setImmediate)],
    ['stale', () => sleep(1)],
    ['last-instant', () => finished(Readable.from(['text']).resume())],
  ] as const)('the class is %s after %s, whatever the real clock says', async ([hit, pause]) => {
    for (const msPerReading of [0, 5]) {
      let nowMs = 0;
      const clock = vi.spyOn(Date, 'now').mockImplementation(() => (nowMs += msPerReading));
      const rig = createRig();
      const { api, start, recycle, signals } = await rig.use(processesBackend);
      const engine = start(ENGINE);
      recycle(engine, { at: 'kill' });
      api.stat(engine.pid);
      await pause();
      api.kill(engine.pid);
      clock.mockRestore();
      await closeFailure(rig);
      expect(signals()).toMatchObject([{ hit }]);
    }
  });

  test.for([
    ['so its check is too weak', () => {}],
    ['did not directly follow a check', () => sleep(1)],
  ] as const)('the advice after a look at the bystander: %s', async ([advice, pause]) => {
    const rig = createRig();
    const { api, start, recycle } = await rig.use(processesBackend);
    const { pid } = recycle(start(ENGINE));
    api.cmdline(pid);
    await pause();
    api.kill(pid);
    expect((await closeFailure(rig)).message).toContain(advice);
  });

  test('each recycling waits for its own call', ({ processes }) => {
    const [a, b] = [processes.start(['a']), processes.start(['b'])];
    const late = processes.recycle(a, { at: 'stat', nth: 2, where: (pid) => pid === 1 });
    const early = processes.recycle(b, { at: 'stat' });
    const states = [a.pid, 1, a.pid, 1].map((pid) => {
      processes.api.stat(pid);
      return `${early.state} ${late.state}`;
    });
    expect(states).toEqual([...Array(3).fill('running unstarted'), 'running running']);
  });

  test('a recycling whose call never comes is unfired', async () => {
    const rig = createRig();
    const { start, recycle } = await rig.use(processesBackend);
    recycle(start(ENGINE), { at: 'kill' });
    expect((await closeFailure(rig)).kinds).toEqual(['unfired']);
  });
});

test('a wrong use of a control names its cause', async ({ processes }) => {
  const { start, recycle, exit, caller } = processes;
  await using other = createRig();
  const stranger = (await other.use(processesBackend)).start(ENGINE);
  const mistakes: [() => unknown, string][] = [
    [() => start([]), 'start: argv is [], but must be an array of at least 1'],
    [() => start(['a\0b']), 'without NUL'],
    [() => start({ argv: ENGINE, ignoreTerm: true } as never), 'no field "ignoreTerm"'],
    [() => start({ argv: ENGINE, zombie: true, stopped: true }), 'both zombie and stopped'],
    [() => start({ argv: ENGINE, children: [{ argv: [] }] }), 'children[0]: argv'],
    [() => start({ argv: ENGINE, parent: start({ argv: ['z'], zombie: true }) }), 'z is zombie'],
    [() => recycle(stranger), 'needs a decoy of this process table'],
    [() => recycle(caller), 'cannot end caller'],
    [() => recycle(start(ENGINE), { nth: 2 }), 'need `at`'],
    [() => recycle(start(ENGINE), { at: 'signal' as never }), 'no operation "signal"'],
    [() => processes.mayVary('fork' as never), "mayVary is 'fork'"],
    [() => exit(start(ENGINE), 256), 'from 0 to 255'],
  ];
  for (const [mistake, message] of mistakes) expect(mistake).toThrow(message);
});
