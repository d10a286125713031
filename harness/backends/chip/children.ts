/** The calls on a worker in a child process, over either runtime. */
import { constants } from 'node:os';
import type {
  ChildApi,
  ChipChildCommand,
  ChipChildExit,
  ChipChildResult,
  ChipMailboxState,
} from './api.ts';
import type { Eager } from './direct.ts';
import type { ChildEntry, Directory } from './directory.ts';
import { ChipError, codeOf } from './error.ts';
import { ChildHandle } from './handles.ts';
import { Exit, Fate, State, STATE_NAMES, Word } from './protocol.ts';
import { commandRequest, object, wrong } from './requests.ts';
import { andThen, type ChildPort, type Soon } from './runtime.ts';

export function exitOf(port: ChildPort): ChipChildExit | undefined {
  const exit = port.load(Word.exit);
  if (exit === Exit.running) return undefined;
  if (exit >= 0) return { code: exit, signal: null };
  const [signal] = Object.entries(constants.signals).find(([, number]) => number === -exit) ?? [];
  return { code: null, signal: signal ?? `signal ${-exit}` };
}

export function applyHolds({ port, holds }: ChildEntry): void {
  port.store(Word.holds, maskOf(holds));
}

function maskOf(holds: Iterable<{ readonly bit: number }>): number {
  return [...holds].reduce((mask, { bit }) => mask | bit, 0);
}

function stateNumber(where: string, state: ChipMailboxState): number {
  if (STATE_NAMES.includes(state)) return State[state];
  throw wrong(where, `one of ${STATE_NAMES.join(', ')}`, state);
}

function died(op: string, port: ChildPort): ChipError {
  const { code, signal } = exitOf(port)!;
  const how = signal === null ? `exited with code ${code}` : `was ended by ${signal}`;
  return new ChipError(op, 'child-died', `the child ${how}`);
}

function resultOf(port: ChildPort): ChipChildResult {
  const { status, value, data } = port.loadReply();
  return { value: status < 0 ? 0 : value, data };
}

export function childApi(directory: Directory): Eager<ChildApi> {
  const { runtime } = directory;
  const portOf = (op: string, child: ChildHandle): ChildPort => directory.child(op, child).port;

  /** The first state that `ends` accepts, or the last one if the child exits. */
  function stateWhen(port: ChildPort, ends: (state: number) => boolean): Soon<number> {
    return runtime.until(() => {
      // In this order, so that a child which answers and then exits has answered.
      const exited = port.load(Word.exit) !== Exit.running;
      const state = port.load(Word.state);
      return exited || ends(state) ? state : undefined;
    });
  }

  function errorOf(entry: ChildEntry): ChipError | undefined {
    if (entry.port.load(Word.error) === 0) return undefined;
    return directory.errorOf(entry.op, entry, entry.port.loadReply());
  }

  function storeCommand(where: string, child: ChildHandle, command: ChipChildCommand): ChildEntry {
    const doom = directory.takeDoom();
    const entry = directory.child(where, child);
    const { port } = entry;
    const request = commandRequest(where, command);
    const state = port.load(Word.state);
    const unanswered = state === State.CONTROL_REQUEST || state === State.TASK_READY;
    if (entry.requesting || (unanswered && port.load(Word.exit) === Exit.running)) {
      throw new ChipError(where, 'mailbox-busy');
    }
    const status = port.storeCommand({ ...request, fate: doom?.fate });
    if (status < 0) throw new ChipError(command.op, codeOf(status));
    entry.op = command.op;
    entry.doom = doom;
    if (doom?.hangsAt !== undefined) {
      entry.holds.add({ bit: 1 << doom.hangsAt });
      applyHolds(entry);
    }
    return entry;
  }

  return {
    spawnChild(device, options = {}) {
      const doom = directory.takeDoom();
      const { fate = Fate.none, hangsAt } = doom ?? {};
      const { stickyShutdown: sticky = true } = object('spawnChild: options', options);
      if (typeof sticky !== 'boolean') throw wrong('stickyShutdown', 'true or false', sticky);
      const allowed = directory.allowed('spawnChild: device', device);
      const waiting = directory.nextHolds.splice(0);
      const holds = new Set<{ bit: number }>(waiting);
      if (hangsAt !== undefined) holds.add({ bit: 1 << hangsAt });

      const child = new ChildHandle();
      const spawn = { device: allowed, sticky, fate, holds: maskOf(holds) };
      const port = runtime.spawnChild(spawn, directory.namer(child));
      const flags = { acknowledged: false, requesting: false, released: false };
      const entry = { port, device, doom, holds, op: 'init', ...flags };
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
      entry.port.store(Word.state, number);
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
      const { port } = entry;
      const started = (state: number): boolean =>
        entry.acknowledged || state === State.INIT_READY || state === State.INIT_FAILED;
      return andThen(stateWhen(port, started), (state) => {
        if (entry.acknowledged) return;
        if (state !== State.INIT_READY) throw errorOf(entry) ?? died('init', port);
        entry.acknowledged = true;
        port.store(Word.state, State.IDLE);
      });
    },
    request(child, command) {
      if (!directory.child('request', child).acknowledged) {
        directory.takeDoom();
        throw new ChipError('request', 'not-initialized', "the child's start was not waited for");
      }
      const entry = storeCommand('request', child, command);
      const { port, op } = entry;
      const done = op === 'run' ? State.TASK_DONE : State.CONTROL_DONE;
      entry.requesting = true;
      port.store(Word.error, 0);
      port.store(Word.state, op === 'run' ? State.TASK_READY : State.CONTROL_REQUEST);
      return andThen(
        stateWhen(port, (state) => state === done),
        (state) => {
          entry.requesting = false;
          if (state !== done) throw died(op, port);
          const error = errorOf(entry);
          const result = resultOf(port);
          port.store(Word.state, State.IDLE);
          if (error) throw error;
          return result;
        },
      );
    },

    pollExit: (child) => exitOf(portOf('pollExit', child)),
    waitExit(child) {
      const port = portOf('waitExit', child);
      return runtime.until(() => exitOf(port));
    },
    kill(child) {
      const port = portOf('kill', child);
      port.kill();
      return runtime.until(() => exitOf(port));
    },
    releaseChild(child) {
      const entry = directory.child('releaseChild', child);
      if (entry.port.release() < 0) {
        throw new ChipError('releaseChild', 'in-use', 'the child has not exited');
      }
      entry.released = true;
    },
  };
}
