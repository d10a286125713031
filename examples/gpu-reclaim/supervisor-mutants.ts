/** The ways to get supervisor.ts wrong. */
import type { Mutant, MutantsOptions } from 'stuntrig';
import {
  crowdedRunner,
  pidReuse,
  stubbornEngine,
  type Supervisor,
} from './supervisor-scenarios.ts';

const SUBJECT = {
  file: new URL('supervisor.ts', import.meta.url),
  load: (path: string) => import(path) as Promise<Supervisor>,
};

const RULE = 'args.some(namesRoot) && args.some(namesMarker)';
const TERM = "if (isThere(it)) send(it, 'SIGTERM');";
const KILL = "if (isThere(it)) send(it, 'SIGKILL');";
const EMPTY = "if (now === '') return 'gone';";

const PLAIN_EDITS: readonly (readonly [name: string, find: string, replace: string])[] = [
  ['no root is needed', RULE, 'args.some(namesMarker)'],
  ['no marker is needed', RULE, 'args.some(namesRoot)'],
  ['one root is dropped', ", '/opt/ci/engines'", ''],
  ['one marker is dropped', ", 'vllm.entrypoints'", ''],
  [
    'the root must come first',
    RULE,
    'args.some((arg, at) => namesRoot(arg) && args.slice(at).some(namesMarker))',
  ],
  ['a root is a bare substring', 'path.startsWith(`${root}/`)', 'path.includes(root)'],
  ['no TERM', TERM, 'void it;'],
  ['no KILL', KILL, 'void it;'],
  ['an empty cmdline counts as recycled', EMPTY, ''],
  ['a zombie counts as alive', EMPTY, "if (now === '') return 'same';"],
  [
    'a newline splits the record',
    '{ pid, record });',
    "{ pid, record: record.split('\\n')[0]! });",
  ],
  ['markers are patterns', 'arg.includes(marker)', 'new RegExp(marker).test(arg)'],
  ['the scope is dropped', ' && isInScope(pid)', ''],
  ['it selects itself', 'if (pid === process.pid) continue;', ''],
  ['it selects its parent', 'if (pid === process.ppid) continue;', ''],
];

/** One run shows these, on the fake and on the kernel. */
export const PLAIN_MUTANTS: MutantsOptions<Supervisor> = {
  ...SUBJECT,
  scenario: crowdedRunner,
  // Real processes take a while to start on a busy machine.
  timeoutMs: 30_000,
  mutants: PLAIN_EDITS.map(([name, find, replace]): Mutant<Supervisor> => ({
    name,
    find,
    replace,
    kind: 'assertion',
  })),
};

/** With timers last, the grace period never runs out on a process that is only about to exit. */
export const SEARCH = { timers: 'last', strategy: 'exhaustive', runs: 2000 } as const;

export const EXPLORED_MUTANTS: MutantsOptions<Supervisor> = {
  ...SUBJECT,
  scenario: pidReuse,
  explore: SEARCH,
  mutants: [
    {
      name: 'no check before TERM',
      find: TERM,
      replace: "send(it, 'SIGTERM');",
      kind: 'wrong-process',
    },
    {
      name: 'no check before KILL',
      find: KILL,
      replace: "send(it, 'SIGKILL');",
      kind: 'wrong-process',
    },
    {
      name: 'escalation is guarded by child.killed',
      find: 'if (!hasExited(engine)) engine.kill',
      replace: 'if (!engine.killed) engine.kill',
      kind: 'deadlock',
      scenario: stubbornEngine,
    },
  ],
};
