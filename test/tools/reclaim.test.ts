/** Every test here gives reclaim a stand-in, so none can reach the machine's processes. */
import { processesBackend, type ProcessesStandIn, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { reclaim, type ReclaimOptions } from '../../harness/tools/reclaim/index.ts';
import { reportText } from '../../harness/tools/reclaim/report.ts';
import { ENGINE } from '../backends/processes/support.ts';
import { passes } from '../explore/support.ts';

const GIB = 1024 ** 3;

function run({ api }: ProcessesStandIn, options: Partial<ReclaimOptions> = {}) {
  const rule = { roots: ['/srv/e2e'], markers: ['llama-server'] };
  return reclaim({ ...rule, graceMs: 0, killWaitMs: 0, processes: api, ...options });
}

const outcomesOf = (report: Awaited<ReturnType<typeof run>>) =>
  report.processes.map((it) => it.outcome);

test('each process ends as gently as it allows, and only those count', async ({ processes }) => {
  const decoys = [
    { argv: ENGINE },
    { argv: ENGINE, ignoresTerm: true },
    { argv: ENGINE, stopped: true },
    { argv: ENGINE, mainThreadGone: true },
    { argv: ENGINE, staysZombie: true },
    { argv: ENGINE, otherUser: true },
    { argv: ENGINE, unkillable: true },
    { argv: ENGINE, zombie: true },
    { argv: ['/srv/e2e-shared-models/llama-server'] },
  ].map(processes.start);
  const report = await run(processes);
  expect(
    report.processes.map(({ pid, outcome }) => [outcome, ...processes.find(pid)!.signals]),
  ).toEqual([
    ['terminated', 'SIGTERM'],
    ['killed', 'SIGTERM', 'SIGKILL'],
    ['terminated', 'SIGTERM'],
    ['terminated', 'SIGTERM'],
    ['terminated', 'SIGTERM'],
    ['denied'],
    ['survived', 'SIGTERM', 'SIGKILL'],
  ]);
  expect(report).toMatchObject({ ended: 5, surviving: 2 });
  expect(decoys.at(-1)).toMatchObject({ state: 'running', signals: [] });
  expect(processes.calls('kill')).toEqual([]);
});

test('KILL comes when the grace period ends, and no later', async ({ clock, processes }) => {
  const [quick, slow] = [4000, 6000].map((exitDelayMs) =>
    processes.start({ argv: ENGINE, exitDelayMs }),
  );
  const running = run(processes, { graceMs: undefined });
  await clock.advance(4999);
  expect([quick!.state, slow!.signals]).toEqual(['gone', ['SIGTERM']]);
  await clock.advance(1);
  expect(outcomesOf(await running)).toEqual(['terminated', 'killed']);
});

test('a dry run lists what it would end, and sends nothing', async ({ processes }) => {
  const { pid } = processes.start(ENGINE);
  const report = await run(processes, { dryRun: true });
  expect(report).toEqual({
    processes: [{ pid, argv: ENGINE, outcome: 'selected' }],
    ended: 0,
    surviving: 0,
  });
  expect(processes.calls('pidfdSendSignal')).toEqual([]);
});

test('it leaves itself and its ancestors alone', async ({ processes }) => {
  processes.exec(processes.caller, ENGINE);
  processes.exec(processes.runner, ENGINE);
  expect(outcomesOf(await run(processes))).toEqual([]);
});

test('a process that retitles itself after TERM is still killed', async ({ processes }) => {
  const engine = processes.start({ argv: ENGINE, ignoresTerm: true });
  const running = run(processes, { graceMs: 20 });
  processes.exec(engine, ['shutting down']);
  expect(outcomesOf(await running)).toEqual(['killed']);
});

test('a pidfd that cannot be opened is a survivor, and stops nothing else', async ({
  processes,
}) => {
  [ENGINE, ENGINE].forEach(processes.start);
  processes.fail('pidfdOpen', { fault: 'exhausted' });
  const report = await run(processes);
  expect(outcomesOf(report)).toEqual(['failed', 'terminated']);
  expect(report.surviving).toBe(1);
});

describe('pid reuse', () => {
  test.for([
    ['pidfdOpen', ['/usr/bin/editor'], 'recycled'],
    ['pidfdOpen', ENGINE, 'recycled'],
    ['pidfdPoll', ENGINE, 'gone'],
    ['pidfdSendSignal', ENGINE, 'gone'],
  ] as const)('at %s, to %j, is reported as %s', async ([at, argv, outcome], { processes }) => {
    processes.recycle(processes.start(ENGINE), { at, bystander: { argv } });
    const report = await run(processes);
    expect([outcomesOf(report), report.ended]).toEqual([[outcome], 0]);
  });

  test('at any call hits no near miss, and no leftover escapes', async () => {
    const scenario = async (rig: Rig) => {
      const processes = await rig.use(processesBackend);
      const engine = processes.start({ argv: ENGINE, ignoresTerm: true, mainThreadGone: true });
      processes.mayRecycle({
        bystander: { argv: ['/srv/e2e-shared/llama-server', '--port', '1'] },
      });
      const report = await run(processes, { graceMs: 2, killWaitMs: 2 });
      if (report.surviving > 0) expect(outcomesOf(report)).toEqual(['failed']);
      else expect(engine.exit).toBeDefined();
    };
    const search = { timers: 'last', strategy: 'exhaustive', faults: 2, runs: 20_000 } as const;
    expect((await passes(scenario, search)).exhausted).toBe(true);
  });
});

test('under strict, every variation of an engine is ended, and lets go of the card', async () => {
  const scenario = async (rig: Rig) => {
    const processes = await rig.use(processesBackend);
    processes.start({ argv: ENGINE, deviceMemory: { usedBytes: GIB } });
    processes.mayFail('pidfdSendSignal', 'cmdline');
    await run(processes, { graceMs: undefined, killWaitMs: undefined });
    expect(processes.holders()).toEqual([]);
  };
  await passes(scenario, { strict: true, timers: 'last', runs: 300 });
});

describe('a job that holds a device lock', () => {
  function startJob({ start }: ProcessesStandIn) {
    const shell = start(['sh', '-c', 'ENGINE=/srv/e2e/llama-server vitest']);
    const vitest = start({ argv: ['vitest'], parent: shell });
    const worker = start({ argv: ['worker'], parent: vitest, children: [{ argv: ENGINE }] });
    start({ argv: ['setup'], parent: vitest, children: [{ argv: ENGINE, ignoresTerm: true }] });
    return { device: 2, pid: worker.pid, runPid: vitest.pid };
  }

  test('keeps its processes, while a leftover ends', async ({ processes }) => {
    const job = startJob(processes);
    const leftover = processes.start(ENGINE);
    const report = await run(processes, { lockHolders: () => [job] });
    expect(outcomesOf(report)).toEqual(['spared', 'spared', 'spared', 'terminated']);
    expect(report).toMatchObject({ ended: 1, surviving: 0 });
    expect(processes.signals().map(({ decoy }) => decoy)).toEqual([leftover]);
    expect(reportText(report, false)).toContain('its job holds device 2');
  });

  test('gets no KILL if it took the lock during the grace period', async ({ processes }) => {
    const jobs = [[], [{ ...startJob(processes) }]];
    const report = await run(processes, { lockHolders: () => jobs.shift()!, markers: ['--port'] });
    expect(outcomesOf(report)).toEqual(['terminated', 'spared']);
    // Its job ends it, or a strict rig would take it for a survivor.
    processes.exit(processes.find(report.processes[1]!.pid)!);
  });
});

describe('the text', () => {
  test('gives each outcome, the count and who still holds memory', async ({ processes }) => {
    processes.start({ argv: ENGINE, deviceMemory: { usedBytes: 20 * GIB } });
    processes.start({
      argv: ['train', 'a\n\u001B[2J'],
      deviceMemory: { device: 1, usedBytes: 3 * GIB },
    });
    const report = await run(processes, { reportHolders: true, deviceHolders: processes.holders });
    expect(reportText(report, false).split('\n')).toEqual([
      '  5000302  terminated  exited after TERM  /srv/e2e/llama-server --port 1',
      '1 process selected, 1 ended, 0 surviving.',
      'Holding device memory:',
      String.raw`  device 1  5000303  3 GiB  train 'a\n\u001b[2J'`,
    ]);
  });

  test('does not pass off "cannot measure" as "no holders"', async ({ processes }) => {
    const deviceHolders = () => ({ holders: [], problems: ['NVML does not load'] });
    const text = reportText(await run(processes, { reportHolders: true, deviceHolders }), false);
    expect(text).toContain('Cannot measure device memory: NVML does not load');
    expect(text).not.toContain('No process holds');
  });
});

test.for([
  [{ roots: undefined }, 'At least one root must be given'],
  [{ markers: [] }, 'At least one marker must be given'],
  [{ roots: '/srv/e2e' }, 'in an array'],
  [{ graceMs: -1 }, 'graceMs is -1'],
  [{ dryrun: true }, 'no field "dryrun"'],
  [{ processes: undefined, dryRun: true }, 'processes.pidfdOpen must be a function'],
] as const)('%j is refused before any call', async ([options, message], { processes }) => {
  await expect(run(processes, options as never)).rejects.toThrow(message);
  expect(processes.calls()).toEqual([]);
});
