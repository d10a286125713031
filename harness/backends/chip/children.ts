/** The calls on a worker in a child process, over either engine. */
import { constants } from 'node:os';
import type {
  ChildApi,
  ChipChildCommand,
  ChipChildExit,
  ChipChildResult,
  ChipMailboxState,
} from './api.ts';
import { commandRequest, object, wrong } from './arguments.ts';
import { Exit, Injection, State, STATE_NAMES, Word } from './codes.ts';
import type { Eager } from './direct.ts';
import type { ChildEntry, Directory } from './directory.ts';
import { andThen, type EngineChild, type Soon } from './engine.ts';
import { ChipError, codeOf } from './error.ts';
import { ChildHandle } from './handles.ts';

export function exitOf(worker: EngineChild): ChipChildExit | undefined {
  const exit = worker.load(Word.exit);
  if (exit === Exit.running) return undefined;
  if (exit >= 0) return { code: exit, signal: null };
  const [signal] = Object.entries(constants.signals).find(([, number]) => number === -exit) ?? [];
  return { code: null, signal: signal ?? `signal ${-exit}` };
}

export function applyHolds({ worker, holds }: ChildEntry): void {
  worker.store(Word.holds, maskOf(holds));
}

function maskOf(holds: Iterable<{ readonly bit: number }>): number {
  return [...holds].reduce((mask, { bit }) => mask | bit, 0);
}

function stateNumber(where: string, state: ChipMailboxState): number {
  if (STATE_NAMES.includes(state)) return State[state];
  throw wrong(where, `one of ${STATE_NAMES.join(', ')}`, state);
}

function died(op: string, worker: EngineChild): ChipError {
  const { code, signal } = exitOf(worker)!;
  const how = signal === null ? `exited with code ${code}` : `was ended by ${signal}`;
  return new ChipError(op, 'child-died', `the child ${how}`);
}

function resultOf(worker: EngineChild): ChipChildResult {
  const { status, value, data } = worker.loadReply();
  return { value: status < 0 ? 0 : value, data };
}

export function childApi(directory: Directory): Eager<ChildApi> {
  const { engine } = directory;
  const portOf = (op: string, child: ChildHandle): EngineChild => directory.child(op, child).worker;

  /** The first state that `ends` accepts, or the last one if the child exits. */
  function stateWhen(worker: EngineChild, ends: (state: number) => boolean): Soon<number> {
    return engine.until(() => {
      // In this order, so that a child which answers and then exits has answered.
      const exited = worker.load(Word.exit) !== Exit.running;
      const state = worker.load(Word.state);
      return exited || ends(state) ? state : undefined;
    });
  }

  function errorOf(entry: ChildEntry): ChipError | undefined {
    if (entry.worker.load(Word.error) === 0) return undefined;
    return directory.errorOf(entry.op, entry, entry.worker.loadReply());
  }

  function storeCommand(where: string, child: ChildHandle, command: ChipChildCommand): ChildEntry {
    const aimed = directory.takeAimed();
    const entry = directory.child(where, child);
    const { worker } = entry;
    const request = commandRequest(where, command);
    const state = worker.load(Word.state);
    const unanswered = state === State.CONTROL_REQUEST || state === State.TASK_READY;
    if (entry.requesting || (unanswered && worker.load(Word.exit) === Exit.running)) {
      throw new ChipError(where, 'mailbox-busy');
    }
    const status = worker.storeCommand({ ...request, injection: aimed?.injection });
    if (status < 0) throw new ChipError(command.op, codeOf(status));
    entry.op = command.op;
    entry.aimed = aimed;
    if (aimed?.hangsAt !== undefined) {
      entry.holds.add({ bit: 1 << aimed.hangsAt });
      applyHolds(entry);
    }
    return entry;
  }

  return {
    spawnChild(device, options = {}) {
      const aimed = directory.takeAimed();
      const { injection = Injection.none, hangsAt } = aimed ?? {};
      const { stickyShutdown: sticky = true } = object('spawnChild: options', options);
      if (typeof sticky !== 'boolean') throw wrong('stickyShutdown', 'true or false', sticky);
      const allowed = directory.allowed('spawnChild: device', device);
      const waiting = directory.nextHolds.splice(0);
      const holds = new Set<{ bit: number }>(waiting);
      if (hangsAt !== undefined) holds.add({ bit: 1 << hangsAt });

      const child = new ChildHandle();
      const spawn = { device: allowed, sticky, injection, holds: maskOf(holds) };
      const worker = engine.spawnChild(spawn, directory.namer(child));
      const flags = { acknowledged: false, requesting: false, released: false };
      const entry = { worker, device, aimed, holds, op: 'init', ...flags };
      directory.children.set(child, entry);
      for (const hold of waiting) hold.attach(entry);
      return child;
    },

    loadState: (child) => STATE_NAMES[portOf('loadState', child).load(Word.state)]!,
    storeState(child, state) {
      const entry = directory.child('storeState', child);
      const number = stateNumber('storeState: state', state);
      // Before the store, which is what wakes a `waitReady`.
      entry.acknowledged = true;
      entry.worker.store(Word.state, number);
    },
    waitState(child, seen) {
      const number = stateNumber('waitState: seen', seen);
      const changed = stateWhen(portOf('waitState', child), (state) => state !== number);
      return andThen(changed, (state) => STATE_NAMES[state]!);
    },
    loadShutdown: (child) => portOf('loadShutdown', child).load(Word.shutdown) !== 0,
    storeShutdown: (child) => portOf('storeShutdown', child).store(Word.shutdown, 1),
    loadError: (child) => errorOf(directory.child('loadError', child)),
    clearError: (child) => portOf('clearError', child).store(Word.error, 0),
    storeCommand: (child, command) => void storeCommand('storeCommand', child, command),
    loadResult: (child) => resultOf(portOf('loadResult', child)),

    waitReady(child) {
      const entry = directory.child('waitReady', child);
      if (entry.acknowledged) return undefined;
      const { worker } = entry;
      const started = (state: number): boolean =>
        entry.acknowledged || state === State.INIT_READY || state === State.INIT_FAILED;
      return andThen(stateWhen(worker, started), (state) => {
        if (entry.acknowledged) return;
        if (state !== State.INIT_READY) throw errorOf(entry) ?? died('init', worker);
        entry.acknowledged = true;
        worker.store(Word.state, State.IDLE);
      });
    },
    request(child, command) {
      if (!directory.child('request', child).acknowledged) {
        directory.takeAimed();
        throw new ChipError('request', 'not-initialized', "the child's start was not waited for");
      }
      const entry = storeCommand('request', child, command);
      const { worker, op } = entry;
      const done = op === 'run' ? State.TASK_DONE : State.CONTROL_DONE;
      entry.requesting = true;
      worker.store(Word.error, 0);
      worker.store(Word.state, op === 'run' ? State.TASK_READY : State.CONTROL_REQUEST);
      return andThen(
        stateWhen(worker, (state) => state === done),
        (state) => {
          entry.requesting = false;
          if (state !== done) throw died(op, worker);
          const error = errorOf(entry);
          const result = resultOf(worker);
          worker.store(Word.state, State.IDLE);
          if (error) throw error;
          return result;
        },
      );
    },

    pollExit: (child) => exitOf(portOf('pollExit', child)),
    waitExit(child) {
      const worker = portOf('waitExit', child);
      return engine.until(() => exitOf(worker));
    },
    kill(child) {
      const worker = portOf('kill', child);
      worker.kill();
      return engine.until(() => exitOf(worker));
    },
    releaseChild(child) {
      const entry = directory.child('releaseChild', child);
      if (entry.worker.release() < 0) {
        throw new ChipError('releaseChild', 'in-use', 'the child has not exited');
      }
      entry.released = true;
    },
  };
}
