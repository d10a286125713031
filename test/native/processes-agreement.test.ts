/** Seeded random histories must look the same on the fake and on Linux. */
import fc from 'fast-check';
import {
  createRig,
  type Decoy,
  ProcessError,
  processesBackend,
  type ProcessesStandIn,
} from 'stuntrig';
import { expect, test } from 'vitest';
import { UsageError } from '../../harness/core/errors.ts';
import { needs } from '../support/prerequisites.ts';
import { realProcesses } from '../backends/processes/support.ts';

const SEED = Number(process.env['STUNTRIG_SEED'] ?? 1);
const HISTORIES = Number(process.env['STUNTRIG_TEST_HISTORIES'] ?? 40);

const sometimes = <T>(...values: T[]) =>
  fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 3 },
    { arbitrary: fc.constantFrom(...values), weight: 1 },
  );
const traits = fc.record({
  ignoresTerm: sometimes(true),
  staysZombie: sometimes(true),
  stopped: sometimes(true),
  otherUser: sometimes(true),
  mainThreadGone: sometimes(true),
  subreaper: sometimes(true),
  leads: fc.constantFrom(undefined, 'group', 'session'),
});
const signal = fc.constantFrom(0, 1, 9, 10, 11, 15, 15, 17, 18, 18, 19, 19, 20, 28, 40, 65);
const action = fc.record({
  kind: fc.constantFrom(
    ...([
      'start',
      'start',
      'startChild',
      'startChild',
      'spawn',
      'kill',
      'kill',
      'killGroup',
    ] as const),
    ...(['pidfd', 'exit', 'reap', 'recycle', 'tryWait', 'wrap'] as const),
  ),
  who: fc.nat(),
  traits,
  signal,
});
type Action = typeof action extends fc.Arbitrary<infer T> ? T : never;

function perform(processes: ProcessesStandIn, cast: Decoy[], it: Action): unknown {
  const { api } = processes;
  const decoy = cast[it.who % cast.length]!;
  const argv = [`p${cast.length}`];
  const actions: Record<Action['kind'], () => unknown> = {
    start: () => cast.push(processes.start({ argv, ...it.traits })),
    startChild: () => cast.push(processes.start({ argv, ...it.traits, parent: decoy })),
    spawn: () => cast.push(processes.find(api.spawn(argv, { detached: it.who % 2 === 0 }))!),
    kill: () => api.kill(decoy.pid, it.signal),
    killGroup: () => api.kill(-decoy.pid, it.signal),
    exit: () => processes.exit(decoy, it.who % 3),
    reap: () => processes.reap(decoy),
    recycle: () => cast.push(processes.recycle(decoy, { bystander: { argv } })),
    tryWait: () => api.tryWait(decoy.pid),
    wrap: () => processes.wrapPids(),
    pidfd() {
      const pidfd = api.pidfdOpen(decoy.pid);
      try {
        api.pidfdSendSignal(pidfd, it.signal);
        return api.pidfdPoll(pidfd);
      } finally {
        api.pidfdClose(pidfd);
      }
    },
  };
  return actions[it.kind]();
}

function attempt(call: () => unknown): unknown {
  try {
    return call();
  } catch (error) {
    if (error instanceof ProcessError || error instanceof UsageError) return error.message;
    throw error;
  }
}

async function historyOn(mode: 'fake' | 'hardware', actions: Action[]) {
  const rig = createRig({ mode });
  try {
    const processes = await rig.use(processesBackend);
    const { api } = processes;
    const cast = [processes.start({ argv: ['p0'], leads: 'session' })];
    return actions.map((it) => ({
      result: attempt(() => perform(processes, cast, it)),
      table: api.list().map((pid) => ({ ...api.stat(pid), startTicks: 0, argv: api.cmdline(pid) })),
      cast: cast.map(({ state, exit, signals }) => ({ state, exit, signals: signals.join() })),
    }));
  } finally {
    // Signals to bystanders are findings, and are part of what is compared.
    await rig.close().catch((error) => expect(error.kinds).toEqual(['wrong-process']));
  }
}

test('random histories agree', { timeout: HISTORIES * 10_000 }, async ({ skip }) => {
  needs(skip, 'addon', realProcesses);
  const agree = async (actions: Action[]) => {
    expect(await historyOn('fake', actions)).toEqual(await historyOn('hardware', actions));
  };
  const histories = fc.array(action, { minLength: 1, maxLength: 24, size: 'max' });
  await fc.assert(fc.asyncProperty(histories, agree), { seed: SEED, numRuns: HISTORIES });
});
