/** Makes a side of the seam from either engine: the API, the controls and the interception. */
import { syncBuiltinESMExports } from 'node:module';
import nodeThreads, { type MessagePort, type Worker as NodeWorker } from 'node:worker_threads';
import {
  defineSide,
  Patches,
  type Side,
  type SideContext,
  type SideParts,
  UsageError,
} from '../../backend.ts';
import type { ThreadsApi, ThreadsControls } from './api.ts';
import type { StartFault, StartRequest, Thread, ThreadsEngine } from './engine.ts';
import type { ThreadsInternals } from './faults.ts';
import { interception, type WorkerMembers, membersOf, Worker } from './worker-class.ts';

export type ThreadsSide = Side<ThreadsApi, ThreadsControls, ThreadsInternals>;

export function sideOver(
  engine: ThreadsEngine,
  context: SideContext,
  parts: Pick<SideParts<ThreadsApi, object>, 'description' | 'events'>,
): ThreadsSide {
  const running = new Map<object, Thread>();
  const exits = new WeakMap<object, Promise<number>>();
  const throughSeam = (): ThreadsApi => context.standIn<ThreadsApi>().api;
  let patches: Patches | undefined;
  let next: { fault?: StartFault; Class?: StartRequest['Class']; made?: NodeWorker | undefined } =
    {};

  const membersFor =
    (thread: Thread): WorkerMembers =>
    (name) => {
      const { worker } = thread;
      const isRunning = running.has(worker);
      if (name === 'postMessage') {
        return (...args: [unknown]) => {
          if (isRunning) throughSeam().postMessage(worker, ...args);
        };
      }
      if (name !== 'terminate') return thread.member(name);
      return (): Promise<unknown> => {
        if (!isRunning) return Promise.resolve();
        throughSeam().terminate(worker);
        return new Promise((resolve) => worker.once('exit', resolve));
      };
    };

  const api: ThreadsApi = {
    start(script, options) {
      const { fault, Class = Worker, made } = next;
      next = {};
      let noteExit!: (exitCode: number) => void;
      const exit = new Promise<number>((resolve) => (noteExit = resolve));
      const onExit = (exitCode: number): void => {
        running.delete(worker);
        context.end(worker);
        noteExit(exitCode);
      };
      const thread = engine.start({ script, options, Class, made, fault, onExit });
      const { worker } = thread;
      running.set(worker, thread);
      exits.set(worker, exit);
      membersOf.set(worker, membersFor(thread));
      return worker;
    },
    postMessage(target, ...args) {
      if (exits.has(target)) running.get(target)?.postMessage(...args);
      else engine.postOnPort(target as MessagePort, ...args);
    },
    terminate: (worker) => running.get(worker)?.terminate(),
  };

  const controls: ThreadsControls = {
    intercept() {
      if (patches) return;
      if (interception.start) {
        throw new UsageError(
          'Another rig stands behind node:worker_threads. That is global, so tests that call ' +
            'intercept() cannot be concurrent.',
        );
      }
      interception.start = (Class, args, made) => {
        next = { Class, made };
        try {
          return throughSeam().start(...(args as [string]));
        } finally {
          next = {};
        }
      };
      patches = new Patches();
      patches.replace(nodeThreads, 'Worker', () => Worker);
      engine.intercept(patches);
      syncBuiltinESMExports();
    },
    running: () => [...running.keys()] as NodeWorker[],
    exitOf(worker) {
      const exit = exits.get(worker);
      if (exit === undefined) throw new UsageError('exitOf needs a worker that this rig started.');
      return exit;
    },
  };

  const internals: ThreadsInternals = {
    inject: (fault) => void (next.fault = fault),
    victimOf: (target) => engine.victimOf(target as object),
  };
  const close = (): void | Promise<void> => {
    if (patches) {
      interception.start = undefined;
      patches.restore();
      syncBuiltinESMExports();
    }
    running.clear();
    return engine.close();
  };
  return defineSide({ ...parts, api, controls, internals, close });
}
