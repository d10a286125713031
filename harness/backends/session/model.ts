/** A few runtimes that take turns, meet faults, stop, and resume one another's histories. */
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { SessionApi, SessionControls } from './api.ts';
import { sessionBackend, type SessionFaults } from './declaration.ts';
import { DEFAULT_DEADLINES } from './engine.ts';

type SessionSequence = ModelSequence<SessionApi, SessionFaults, SessionControls>;

/** Each is a process on the real side. */
const MOST_STARTS = 3;
const IDS = ['one', 'two', 'three'];
const HOST_FAULTS = ['failed', 'crashes', 'closesStdin', 'brokenLine'];
const INPUTS = ['hello', '', 'a\nb é', 0, null, { nested: [true] }];
// prettier-ignore
const REPLIES = [
  'scripted', { output: { any: 1 } }, { output: null, status: 'cancelled' },
  { error: { code: 'no', message: 'refused' } }, { throws: 'boom' },
];

function start(s: SessionSequence): ModelRef {
  const runtimeId = s.chance(0.7) ? s.pick(IDS) : undefined;
  return s.api.start({ agentName: s.chance(0.97) ? 'agent' : '', runtimeId });
}

function invoke(s: SessionSequence, runtime = s.handle('runtime')): ModelRef {
  return s.api.invoke(runtime, s.chance(0.97) ? { input: s.pick(INPUTS) } : s.pick([{}, 'text']));
}

export const model: SideModel<SessionApi, SessionFaults, SessionControls> = {
  backend: sessionBackend,
  awaitsAll: true,
  setup(s) {
    // For hosts that will not leave by themselves.
    s.standIn.setDeadlines({ graceMs: 20 });
    start(s);
  },
  actions: {
    start(s) {
      if (s.results('start').length >= MOST_STARTS) return;
      if (s.chance(0.1)) s.standIn.fail('start', { fault: s.pick(HOST_FAULTS) });
      start(s);
    },
    invoke: (s) => invoke(s),
    stop: (s) => s.api.stop(s.handle('runtime')),
    queue(s) {
      const runtime = s.handle('runtime');
      if (s.chance(0.3))
        s.standIn.fail('invoke', { fault: s.pick(HOST_FAULTS), nth: 1 + s.below(2) });
      s.together(() => {
        invoke(s, runtime);
        if (s.chance(0.2)) s.api.stop(runtime);
        invoke(s, runtime);
      });
    },
    failInvoke(s) {
      s.standIn.fail('invoke', { fault: s.pick([...HOST_FAULTS, 'failedResult']) });
      invoke(s);
    },
    // The short deadline must meet this fault and no other request, or it races with the machine.
    timeOut(s) {
      if (s.results('start').length >= MOST_STARTS || s.results('fail').length > 0) return;
      const runtime = s.api.start({ agentName: 'agent' });
      s.standIn.setDeadlines({ invokeMs: 10 });
      s.standIn.fail('invoke', { fault: s.pick(['hangs', 'late']) });
      s.api.invoke(runtime, { input: 'unanswered' });
      s.standIn.setDeadlines({ invokeMs: DEFAULT_DEADLINES.invokeMs });
    },
    failStop(s) {
      s.standIn.fail('stop', { fault: s.pick([...HOST_FAULTS, 'refused']) });
      s.api.stop(s.handle('runtime'));
    },
    script: (s) => s.standIn.script(s.pick(REPLIES)),
    alias: (s) => s.standIn.alias(s.pick(IDS), s.pick(IDS)),
    crashHost: (s) => s.standIn.crashHost(s.handle('runtime')),
    runningHosts: (s) => s.standIn.runningHosts(),
  },
  weights: {
    invoke: 6,
    script: 2,
    stop: 0.5,
    failInvoke: 0.5,
    failStop: 0.4,
    crashHost: 0.3,
    timeOut: 0.3,
  },
  finish(s) {
    for (const runtime of s.live('runtime')) s.api.stop(runtime);
    s.standIn.runningHosts();
  },
};
