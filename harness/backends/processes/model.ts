/** Trees of decoys that are read, signalled, ended and replaced. The real ones live in a sandbox. */
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type {
  Decoy,
  DecoyTraits,
  ProcessesApi,
  ProcessesControls,
  ProcessStat,
  ReceivedSignal,
} from './api.ts';
import { processesBackend, type ProcessesFaults } from './declaration.ts';

type ProcessesSequence = ModelSequence<ProcessesApi, ProcessesFaults, ProcessesControls>;

const MOST_DECOYS = 8;
/** The 22nd field of `stat`, which is the 20th after the command's name. */
const START_TIME = /^(.*\)(?: \S+){19}) \d+/;
// prettier-ignore
const SIGNALS = [
  'SIGTERM', 'SIGTERM', 'SIGTERM', 'SIGKILL', 'SIGKILL', 'SIGSTOP', 'SIGSTOP', 'SIGCONT', 'SIGCONT',
  'SIGINT', 'SIGHUP', 'SIGUSR1', 'SIGSEGV', 'SIGCHLD', 'SIGTSTP', 'SIGWINCH', 0, 0, 9, 65,
];
// prettier-ignore
const TRAITS: readonly DecoyTraits[] = [
  { ignoresTerm: true }, { zombie: true }, { staysZombie: true }, { stopped: true },
  { otherUser: true }, { mainThreadGone: true }, { subreaper: true },
  { leads: 'group' }, { leads: 'session' }, {}, {}, {},
];

const decoys = (s: ProcessesSequence): ModelRef[] => [
  ...s.results('start'),
  ...s.results('recycle'),
];

/** Mostly a decoy's or a child's, living or not. Seldom init, the caller's group, or everybody. */
function pid(s: ProcessesSequence): unknown {
  if (s.chance(0.05)) return s.pick([2, 2 ** 31, 1.5, 1, 0, -1]);
  return s.pick([...decoys(s).map((decoy) => decoy.get('pid')), ...s.results('spawn')]);
}

function spec(s: ProcessesSequence, number: number): object {
  const argv = [`/bin/decoy-${number}${s.pick(['', '', '-with-a-long-name', ' (x) y'])}`];
  return {
    argv: [...argv, ...s.pick([[], ['--flag', ''], ['é']])],
    ...s.pick(TRAITS),
    ...s.pick(TRAITS),
  };
}

/**
 * A hit is classed by the last call before its signal, and by whether time has passed since. So
 * that the clock decides nothing, that call is made in the same tick.
 */
function signalling(s: ProcessesSequence, send: (target: unknown, signal: unknown) => void): void {
  const target = pid(s);
  s.together(() => {
    s.api.list();
    if (s.chance(0.5)) s.api.stat(target);
    send(target, s.pick(SIGNALS));
  });
}

function start(s: ProcessesSequence): void {
  const made = decoys(s);
  if (made.length >= MOST_DECOYS) return;
  const parent = made.length > 0 && s.chance(0.5) ? { parent: s.pick(made) } : {};
  s.standIn.start({ ...spec(s, made.length), ...parent });
}

export const model: SideModel<ProcessesApi, ProcessesFaults, ProcessesControls> = {
  backend: processesBackend,
  setup(s) {
    s.standIn.acceptLastInstant();
    s.standIn.start({ argv: ['/bin/first'], leads: 'session' });
  },
  actions: {
    start,
    spawn(s) {
      const number = s.results('spawn').length;
      const argv = s.chance(0.95) ? [`/bin/child-${number}`] : [];
      if (number < MOST_DECOYS) s.api.spawn(argv, { detached: s.chance(0.5) });
    },
    look: (s) => s.api[s.pick(['cmdline', 'stat', 'stat', 'threads', 'exe', 'uid'])](pid(s)),
    list: (s) => (s.chance(0.9) ? s.api.list() : s.api.getpid()),
    kill: (s) => signalling(s, s.api.kill),
    killGroup: (s) =>
      signalling(s, (_, signal) => s.api.kill(s.pick(decoys(s)).get('pid').negated(), signal)),
    wait: (s) => s.api.wait(pid(s), { reap: s.chance(0.7) }),
    endChild(s) {
      const child = s.pick(s.results('spawn'));
      s.api.wait(child, { reap: s.chance(0.7) });
      signalling(s, (_, signal) => s.api.kill(child, signal));
    },
    tryWait: (s) => s.api.tryWait(pid(s)),
    pidfdOpen: (s) => s.api.pidfdOpen(pid(s)),
    pidfdSendSignal: (s) =>
      signalling(s, (_, signal) => s.api.pidfdSendSignal(s.handle('pidfd'), signal)),
    pidfdPoll: (s) => s.api.pidfdPoll(s.handle('pidfd')),
    pidfdClose: (s) => s.api.pidfdClose(s.handle('pidfd')),
    procOpen: (s) => s.api.procOpen(pid(s), s.pick(['cmdline', 'comm', 'stat', 'status'])),
    procRead: (s) => s.api.procRead(s.handle('file')),
    procClose: (s) => s.api.procClose(s.handle('file')),

    exit: (s) => s.standIn.exit(s.pick(decoys(s)), s.below(3)),
    reap: (s) => s.standIn.reap(s.pick(decoys(s))),
    exec: (s) => s.standIn.exec(s.pick(decoys(s)), ['/bin/other', String(s.below(10))]),
    recycle(s) {
      const bystander = { argv: [`/bin/bystander-${s.results('recycle').length}`] };
      s.standIn.recycle(s.pick(decoys(s)), { bystander });
    },
    wrapPids: (s) => s.standIn.wrapPids(),
    race(s) {
      const op = s.pick(['stat', 'kill', 'pidfdOpen']);
      signalling(s, (target) => {
        s.standIn.fail(op, { fault: s.pick(['exited', 'recycled']) });
        s.api[op](target);
      });
    },
    state: (s) => s.read(s.pick(decoys(s)).get(s.pick(['state', 'exit']))),
  },
  weights: {
    start: 4,
    look: 5,
    kill: 4,
    state: 2,
    pidfdClose: 0.5,
    procClose: 0.5,
    wait: 0.5,
    wrapPids: 0.2,
  },
  finish(s) {
    for (const decoy of decoys(s)) {
      s.read(decoy.get('state'));
      s.read(decoy.get('exit'));
      s.api.stat(decoy.get('pid'));
    }
    s.standIn.signals();
  },
  views: {
    start: (decoy: Decoy) => [decoy.pid, decoy.state],
    recycle: (decoy: Decoy) => [decoy.pid, decoy.state],
    // Start times come from the clock.
    stat: (stat: ProcessStat) => ({ ...stat, startTicks: undefined }),
    procRead: (text: string) => text.replace(START_TIME, '$1'),
    // Which member of a group gets a signal first is the kernel's business.
    signals: (received: ReceivedSignal[]) =>
      received
        .map(({ decoy, signal }) => [decoy.name, signal] as const)
        .toSorted(([a], [b]) => a.localeCompare(b)),
  },
  known: {
    // Once the counter has wrapped, a thread can have the number of a process that is gone.
    "A thread's id as the target of a signal or as a folder directly under `/proc`": ({
      fake,
      after,
    }) =>
      after.includes('wrapPids') &&
      fake.status === 'threw' &&
      ['ENOENT', 'ESRCH'].includes((fake.value as { code: string }).code),
  },
};
