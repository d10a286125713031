import { checkMutants } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { beforeEach } from 'vitest';
import { EXPLORED_MUTANTS, PLAIN_MUTANTS, SEARCH } from './supervisor-mutants.ts';
import { crowdedRunner, pidReuse, stubbornEngine } from './supervisor-scenarios.ts';
import * as supervisor from './supervisor.ts';

beforeEach(({ skip }) => skip(!process.getuid, 'the supervisor needs POSIX user ids'));

test('every leftover ends, and nothing else is signalled', ({ rig }) =>
  crowdedRunner(supervisor, rig));

test('a pid that is reissued during the grace period gets no KILL', async ({ processes }) => {
  processes.intercept();
  const engine = processes.start({ argv: ['/srv/e2e/bin/llama-server'], ignoresTerm: true });
  const ending = supervisor.endLeftovers(20);
  const bystander = processes.recycle(engine);
  expect(await ending).toEqual(new Map([[engine.pid, 'recycled']]));
  expect([engine.signals, bystander.signals]).toEqual([['SIGTERM'], []]);
});

test('wherever the pid is reissued, no stale signal is sent', ({ explore }) =>
  explore((rig) => pidReuse(supervisor, rig), SEARCH));

test('an engine that ignores TERM is stopped', ({ explore }) =>
  explore((rig) => stubbornEngine(supervisor, rig), SEARCH));

test('one run catches fifteen mutants', async () => {
  expect(await checkMutants(PLAIN_MUTANTS)).toHaveLength(15);
});

test('a search catches the other three', async ({ rig }) => {
  rig.fakeOnly('they need a search');
  expect(await checkMutants(EXPLORED_MUTANTS)).toHaveLength(3);
});
