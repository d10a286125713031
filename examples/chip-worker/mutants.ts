/** Twelve ways to get the host code wrong. */
import type { ExploreOptions, Mutant, MutantsOptions } from 'stuntrig';
import * as host from './host.ts';
import * as scenarios from './scenarios.ts';
import type { Host } from './scenarios.ts';

const SEARCH: ExploreOptions = { runs: 1000 };

function mutantsOf(file: string, mutants: readonly Mutant<Host>[]): MutantsOptions<Host> {
  return {
    file: new URL(file, import.meta.url),
    load: async (path) => ({ ...host, ...((await import(path)) as Partial<Host>) }),
    // A heap snapshot, or a real child's first kernel, takes a while on a busy machine.
    timeoutMs: 100_000,
    mutants,
  };
}

export const LATE_LEASE = {
  find: "return this.#leased('READY', publish);",
  replace:
    "this.#require('READY'); const id = await publish(); return this.#leased('READY', async () => id);",
};
export const NO_STICKY_WORD = { find: 'await this.#api.storeShutdown(this.child);', replace: '' };

/** Races, which a search finds from a neutral scenario. */
export const EXPLORED: readonly MutantsOptions<Host>[] = [
  mutantsOf('worker.ts', [
    {
      name: 'register publishes before its lease, to a child',
      ...LATE_LEASE,
      kind: 'deadlock',
      scenario: scenarios.registerMeetsClose('child'),
    },
    {
      name: 'register publishes before its lease, directly',
      ...LATE_LEASE,
      kind: 'release-in-use',
      scenario: scenarios.registerMeetsClose('direct'),
    },
    {
      name: 'unregister takes no lease',
      find: "return this.#leased('READY', withdraw);",
      replace: "this.#require('READY'); return withdraw();",
      kind: 'release-in-use',
      scenario: scenarios.unregisterMeetsClose('direct'),
    },
    {
      name: 'two closers tear down twice',
      find: 'this.#closing ??=',
      replace: 'this.#closing =',
      kind: 'double-release',
      scenario: scenarios.twoClosers,
    },
    {
      name: 'a buffer is freed while a run uses it',
      find: 'await Promise.allSettled(users);',
      replace: '',
      kind: 'release-in-use',
      scenario: scenarios.freeMeetsRun,
    },
  ]),
  mutantsOf('mailbox.ts', [
    {
      name: 'no sticky word',
      ...NO_STICKY_WORD,
      kind: 'deadlock',
      scenario: scenarios.commandMeetsShutdown,
    },
    {
      name: 'a repeated store in place of the sticky word',
      find: NO_STICKY_WORD.find,
      replace: "await this.#api.storeState(this.child, 'SHUTDOWN');",
      kind: 'deadlock',
      scenario: scenarios.commandMeetsShutdown,
    },
    {
      name: 'a wait does not check that the child lives',
      find: 'if (state === seen) throw new ChildDied(await this.exited());',
      replace: '',
      kind: 'livelock',
      scenario: scenarios.commandMayFail,
    },
  ]),
].map((options) => ({ ...options, explore: SEARCH }));

/** One run catches these, on hardware too. */
export const PLAIN: readonly MutantsOptions<Host>[] = [
  mutantsOf('worker.ts', [
    {
      name: 'a failed registration is not rolled back',
      find: 'await this.#uninstall(id).catch(ignore);',
      replace: '',
      kind: 'assertion',
      scenario: scenarios.registerIsRetried,
    },
    {
      name: 'a failed init leaves the siblings running',
      find: 'await this.#engine.abort().catch(ignore);',
      replace: '',
      kind: 'leak',
      scenario: scenarios.secondChildFailsInit,
    },
    {
      name: 'close keeps the callables',
      find: 'this.#registry.clear();',
      replace: '',
      kind: 'assertion',
      scenario: scenarios.closedWorkerIsEmpty,
    },
  ]),
  mutantsOf('direct.ts', [
    {
      name: 'close keeps the finalized chip',
      find: 'this.#chip = undefined;',
      replace: '',
      kind: 'assertion',
      scenario: scenarios.closedWorkerIsEmpty,
    },
  ]),
];
