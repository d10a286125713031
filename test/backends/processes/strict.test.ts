/** What `strict` finds in code that ends processes, from scenarios that assert nothing. */
import { exec, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  confirm,
  createRig,
  type ProcessesApi,
  processesBackend,
  type ProcessesStandIn,
  replay,
  type Rig,
} from 'stuntrig';
import { describe, expect, test, vi } from 'vitest';
import { nearMisses } from '../../../harness/backends/processes/near-misses.ts';
import { failureOf, passes } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';
import { needs } from '../../support/prerequisites.ts';
import { codeOf, ENGINE, realProcesses } from './support.ts';

type Body = (processes: ProcessesStandIn, rig: Rig) => unknown;

const STRICT = { strict: true, runs: 150, seed: 1 } as const;
const CARD = { deviceMemory: { usedBytes: 1 } };
const HOLDER = { argv: ENGINE, ...CARD, children: [] };
const TREE = { argv: ['uv'], children: [{ argv: ['python'], children: [{ argv: ['core'] }] }] };

const scenarioOf = (body: Body) => async (rig: Rig) => {
  const processes = await rig.use(processesBackend);
  processes.mayFail();
  rig.choose('a choice, for searches that have no other', [1, 2]);
  await body(processes, rig);
};

function statOf(api: ProcessesApi, pid: number) {
  let stat: ReturnType<ProcessesApi['stat']> | undefined;
  codeOf(() => (stat = api.stat(pid)));
  return stat;
}

const isAlive = (api: ProcessesApi, pid: number) => (statOf(api, pid)?.state ?? 'Z') !== 'Z';
const childrenOf = (api: ProcessesApi, pid: number) =>
  api.list().filter((it) => statOf(api, it)?.ppid === pid);
const treeOf = (api: ProcessesApi, pid: number): number[] =>
  [pid].concat(childrenOf(api, pid).flatMap((it) => treeOf(api, it)));

function kill(api: ProcessesApi, ...pids: number[]) {
  for (const pid of pids) codeOf(() => api.kill(pid, 'SIGKILL'));
}

async function awaitExit(api: ProcessesApi, pid: number, seconds = 10) {
  for (let left = seconds; isAlive(api, pid) && left > 0; left--) await sleep(1000);
}

/** Starts a child through Node, signals it or its group, and waits for `close`. */
function runChild(processes: ProcessesStandIn, options: SpawnOptions, signal: NodeJS.Signals) {
  processes.intercept();
  const child = spawn('engine', options);
  process.kill(options.detached ? -child.pid! : child.pid!, signal);
  return new Promise((resolve) => child.on('close', resolve));
}

const BUGS = {
  'TERM alone': [
    'survivor',
    /llama-server \(\d+\) outlived SIGTERM[^]*signalled .*strict\.test\.ts.*ignores SIGTERM/,
    ({ api, start }) => api.kill(start(ENGINE).pid),
  ],
  'TERM to a stopped process': [
    'survivor',
    /outlived SIGTERM/,
    ({ api, start }) => api.kill(start({ argv: ENGINE, stopped: true }).pid),
  ],
  'TERM, and a wait with no limit': [
    'deadlock',
    /engine \(\d+\) +ignores SIGTERM/,
    (processes) => runChild(processes, {}, 'SIGTERM'),
  ],
  "spawn's timeout, which sends only TERM": [
    'deadlock',
    /timer of 100 ms fires[^]*ignores SIGTERM/,
    (processes) => (processes.intercept(), once(spawn('engine', { timeout: 100 }), 'exit')),
  ],
  "exec's timeout, which kills only the shell": [
    'orphan',
    /sh's fork/,
    (processes) => {
      processes.intercept();
      return new Promise((done) => exec('engine', { timeout: 100, killSignal: 'SIGKILL' }, done));
    },
  ],
  'an escalation still to come, which trusts `killed`': [
    'survivor',
    /outlived SIGTERM/,
    (processes) => {
      processes.intercept();
      const child = spawn('engine');
      child.kill();
      setTimeout(() => child.killed || child.kill('SIGKILL'), 5000);
    },
  ],
  'TERM alone, beside housekeeping that never ends': [
    'survivor',
    /outlived SIGTERM/,
    ({ api, start }) => (setInterval(() => {}, 1).unref(), api.kill(start(ENGINE).pid)),
  ],
  'TERM, and a sleep as long as a grace period': [
    'device-held',
    /will take 35000 ms to exit after SIGTERM/,
    ({ api, start }) => (api.kill(start({ ...HOLDER, ignoresTerm: false }).pid), sleep(30_000)),
  ],
  'KILL, and a fixed sleep': [
    'device-held',
    /will take 4000 ms to die after SIGKILL/,
    ({ api, start }) => (kill(api, start(HOLDER).pid), sleep(3000)),
  ],
  'an actor that kills, though the scenario lasts': [
    'device-held',
    /still held device 0 when the code that signalled it returned/,
    async ({ api, start }, rig) => {
      await rig.concurrently({ stop: () => kill(api, start(HOLDER).pid) });
      await sleep(60_000);
    },
  ],
  'a restart that does not wait': [
    'device-held',
    /when second \(\d+\) was started on it/,
    async ({ api, onSpawn }) => {
      onSpawn(() => ({ ...CARD, children: [] }));
      const pid = api.spawn(['first']);
      kill(api, pid);
      api.spawn(['second']);
      await api.wait(pid);
    },
  ],
  'only the holder is killed, and not its fork': [
    'orphan',
    /llama-server's fork \(\d+\) was left running and holding device 0[^]*has forked/,
    async ({ api, onSpawn }) => {
      onSpawn(() => CARD);
      const pid = api.spawn(ENGINE);
      kill(api, pid);
      await api.wait(pid);
    },
  ],
  'only the shell is killed': [
    'orphan',
    /sh's fork/,
    (processes) => runChild(processes, { shell: true, stdio: 'ignore' }, 'SIGKILL'),
  ],
  'a wait for pipes that a descendant has': [
    'deadlock',
    /its descendants keep its output open/,
    (processes) => {
      processes.intercept();
      const child = spawn('engine', { detached: true });
      child.kill('SIGKILL');
      return new Promise((resolve) => child.on('close', resolve));
    },
  ],
  'a tree is killed one level deep': [
    'orphan',
    /core \(\d+\) was left running when python/,
    ({ api, start }) => {
      const { pid } = start(TREE);
      kill(api, pid, ...childrenOf(api, pid));
    },
  ],
  'the children are sought after the parent is killed': [
    'orphan',
    /python \(\d+\) was left running when uv/,
    ({ api, start }) => {
      const { pid } = start(TREE);
      kill(api, pid);
      kill(api, ...treeOf(api, pid).slice(1));
    },
  ],
  'a child is killed and polled once': [
    'unreaped',
    /never waited for[^]*spawned [^]*signalled /,
    ({ api }) => {
      const pid = api.spawn(ENGINE);
      kill(api, pid);
      api.tryWait(pid);
    },
  ],
  'identity by substring': [
    'wrong-process',
    /`tail -f \/var\/log\/srv\/e2e\/llama-server\.log`, so its check is too weak/,
    ({ api, start, recycle }) => {
      const { pid } = recycle(start(ENGINE));
      if (api.cmdline(pid).join(' ').includes('llama-server')) kill(api, pid);
    },
  ],
} satisfies Record<string, [string, RegExp, Body]>;

test.for(Object.entries(BUGS))('found: %s', async ([, [kind, text, body]]) => {
  const scenario = scenarioOf(body);
  const { kinds, report, token } = await failureOf(scenario, { ...STRICT, timers: 'last' });
  expect(kinds).toEqual([kind]);
  expect(report).toMatch(text);
  expect((await replay(scenario, token)).failure?.kinds).toEqual([kind]);
  await passes(scenario, { ...STRICT, strict: false });
});

const CORRECT: Record<string, Body> = {
  async 'TERM, a grace period, KILL and a bounded wait'({ api, start }) {
    const { pid } = start(HOLDER);
    api.kill(pid);
    await awaitExit(api, pid);
    kill(api, pid);
    await awaitExit(api, pid, 3);
  },
  'an escalation that is still to come'({ api, start }) {
    const { pid } = start(ENGINE);
    api.kill(pid);
    setTimeout(kill, 5000, api, pid);
  },
  'a far escalation, beside a fast interval'({ api, start }) {
    const { pid } = start({ argv: ENGINE, ignoresTerm: true });
    api.kill(pid);
    setInterval(() => {}, 1);
    setTimeout(kill, 3_600_000, api, pid).unref();
  },
  'a timer that would throw, when nothing is left to judge'({ api, start }) {
    kill(api, start({ argv: ENGINE, children: [] }).pid);
    setTimeout(() => expect.unreachable(), 60_000);
  },
  async 'an actor kills, and the scenario waits'({ api, start }, rig) {
    const { pid } = start(HOLDER);
    await rig.concurrently({ stop: () => kill(api, pid) });
    await awaitExit(api, pid);
  },
  'the whole group of a shell is killed'(processes) {
    processes.onSpawn(() => CARD);
    return runChild(processes, { shell: true, detached: true }, 'SIGKILL');
  },
  'one child is killed, whatever it forked': (processes) => runChild(processes, {}, 'SIGKILL'),
  'one process of a tree is killed': ({ api, start }) => kill(api, start(TREE).pid),
  'a tree is killed, though signals are refused and processes exit'({ api, start, mayFail }) {
    mayFail('kill:denied', 'stat:exited');
    kill(api, ...treeOf(api, start(TREE).pid));
  },
  'a child is left running, and a fault ends it'({ api, mayFail }) {
    mayFail('stat:exited');
    statOf(api, api.spawn(ENGINE));
  },
  'TERM to a process that is said to obey it': ({ api, start }) =>
    api.kill(start({ argv: ENGINE, ignoresTerm: false }).pid),
  'TERM to a process that is said to take its time': ({ api, start }) =>
    api.kill(start({ argv: ENGINE, exitDelayMs: 50 }).pid),
};

test.for(Object.entries(CORRECT))('passes: %s', async ([, body]) => {
  expect((await passes(scenarioOf(body), STRICT)).runs).toBeGreaterThan(1);
});

test.for([
  ['TERM alone', 'ignoresTerm'],
  ['TERM, and a sleep as long as a grace period', 'slowAfterTerm'],
  ['KILL, and a fixed sleep', 'slowAfterKill'],
  ['only the shell is killed', 'forks'],
  ['a wait for pipes that a descendant has', 'keepsPipes'],
  ['identity by substring', 'nearMiss'],
] as const)('%s passes when mayVary leaves out %s', async ([name, left]) => {
  // prettier-ignore
  const all = ['ignoresTerm', 'slowAfterTerm', 'slowAfterKill', 'forks', 'keepsPipes', 'nearMiss'] as const;
  const scenario = scenarioOf((processes, rig) => {
    processes.mayVary(...all.filter((it) => it !== left));
    return (BUGS[name][2] as Body)(processes, rig);
  });
  expect((await passes(scenario, { ...STRICT, timers: 'last' })).exhausted).toBe(true);
});

test("a slow process's timer is not one that the code left running", async () => {
  const scenario = scenarioOf(({ api, start }) => kill(api, start(ENGINE).pid));
  expect((await passes(scenario, { ...STRICT, leftoverTimers: 'fail' })).exhausted).toBe(true);
});

test('a child that is killed after its rig has closed is let be', async () => {
  const rig = createRig();
  const processes = await rig.use(processesBackend);
  processes.intercept();
  const child = spawn('engine');
  await rig.close();
  child.kill();
  expect(processes.caller.children[0]!.signals).toEqual([]);
});

test('a plain strict test varies nothing, and is judged when it closes', async () => {
  const rig = createRig({ strict: true });
  const { api, start } = await rig.use(processesBackend);
  api.kill(start(['obedient']).pid);
  api.kill(start({ argv: ['stubborn'], ignoresTerm: true }).pid);
  api.kill(api.spawn(['child']));
  const { kinds, message } = await closeFailure(rig);
  expect(kinds).toEqual(['survivor', 'unreaped']);
  expect(message).not.toContain('survivor: obedient');
});

test("an interpreter's near misses go by its script", () => {
  expect(nearMisses(['/usr/bin/python3.12', '-m', 'serve.api', '--port', '1'])).toEqual([
    ['tail', '-f', '/var/log/serve.api.log'],
    ['python3.12', 'serve.api-exporter'],
    ['journalctl', '--follow', '--unit=serve.api'],
  ]);
});

describe('on real processes', () => {
  async function confirming(name: keyof typeof BUGS, skip: Parameters<typeof needs>[0]) {
    needs(skip, 'addon', realProcesses);
    vi.stubEnv('STUNTRIG_MODE', 'fake');
    vi.stubEnv('STUNTRIG_STRICT', '1');
    const scenario = scenarioOf(BUGS[name][2]);
    const { token } = await failureOf(scenario, { ...STRICT, timers: 'last' });
    vi.stubEnv('STUNTRIG_MODE', 'hardware');
    return confirm(scenario, token);
  }

  test.for([
    'TERM alone',
    'an escalation still to come, which trusts `killed`',
    'TERM, and a sleep as long as a grace period',
    'only the holder is killed, and not its fork',
    'identity by substring',
  ] as const)('confirmed: %s', async (name, { skip }) => {
    expect((await confirming(name, skip)).report).toContain('Confirmed on hardware');
  });

  test('a slow death after KILL cannot be forced', async ({ skip }) => {
    needs(skip, 'addon', realProcesses);
    await expect(confirming('KILL, and a fixed sleep', skip)).rejects.toThrow(
      'cannot be forced on hardware: a real process cannot put off',
    );
  });
});
