/** The scenarios that the tests and the mutants share. Each takes the module to try. */
import assert from 'node:assert/strict';
import { type DecoySpec, processesBackend, type ProcessesStandIn, type Rig } from 'stuntrig';
import type * as supervisor from './supervisor.ts';

export type Supervisor = typeof supervisor;

const GRACE_MS = 20;
const ENGINE = ['/srv/e2e/bin/llama-server', '--port', '8080'];

/** Between them they need each root, each marker, both orders and both signals. */
const LEFTOVERS: readonly DecoySpec[] = [
  { argv: ENGINE },
  { argv: ['python', '-m', 'vllm.entrypoints.api', '--model=/opt/ci/engines/m'] },
  { argv: [...ENGINE, '--prompt', 'two\nlines'] },
  { argv: ENGINE, ignoresTerm: true },
  { argv: ENGINE, staysZombie: true },
];

const NEAR_MISSES: readonly DecoySpec[] = [
  { argv: ['/usr/bin/editor', '/srv/e2e/notes.txt'] },
  { argv: ['/home/dev/llama-server'] },
  { argv: ['/home/dev/llama-server', '--model', '/srv/e2e-shared/m'] },
  { argv: ['/srv/e2e/bin/vllm-entrypoints'] },
  { argv: ENGINE, otherUser: true },
];

async function intercepted(rig: Rig): Promise<ProcessesStandIn> {
  const processes = await rig.use(processesBackend);
  processes.intercept();
  return processes;
}

/** Every leftover ends, as gently as it allows, and nothing else gets a signal. */
export async function crowdedRunner({ endLeftovers }: Supervisor, rig: Rig): Promise<void> {
  const processes = await intercepted(rig);
  for (const own of [processes.caller, processes.runner]) {
    processes.exec(own, ['/srv/e2e/bin/supervise', 'llama-server']);
  }
  const leftovers = LEFTOVERS.map(processes.start);
  NEAR_MISSES.forEach(processes.start);

  const states = await endLeftovers(GRACE_MS);

  assert.deepEqual(states, new Map(leftovers.map(({ pid }) => [pid, 'gone'])));
  assert.deepEqual(
    processes.signals().map(({ decoy, signal }) => [decoy.pid, signal]),
    [...leftovers.map(({ pid }) => [pid, 'SIGTERM']), [leftovers[3]!.pid, 'SIGKILL']],
  );
}

/** For a search, in which a leftover's pid may be reissued at any call. */
export async function pidReuse({ endLeftovers }: Supervisor, rig: Rig): Promise<void> {
  const processes = await intercepted(rig);
  // Node has no pidfds, so this window cannot be closed.
  processes.acceptLastInstant();
  const leftover = processes.start({ argv: ENGINE, ignoresTerm: true });
  // The scan reads this one next, so time passes between finding the leftover and signalling it.
  const filler = processes.start(['/usr/sbin/cron']);
  processes.mayRecycle({ target: leftover });

  await endLeftovers(GRACE_MS);

  assert.notEqual(leftover.exit, undefined);
  assert.deepEqual(filler.signals, []);
}

/** For a search, in which the engine may also exit by itself at any call. */
export async function stubbornEngine(subject: Supervisor, rig: Rig): Promise<void> {
  const processes = await intercepted(rig);
  processes.mayFail('kill');
  processes.onSpawn(() => ({ ignoresTerm: true }));

  const engine = await subject.startEngine('/srv/e2e/model.gguf');
  await subject.stopEngine(engine, GRACE_MS);

  assert.equal(processes.caller.children[0]?.state, 'gone');
}
