/** Makes a side of the seam from either engine: the API, the controls and the events. */
import {
  checkChoice,
  checkFields,
  checkFunction,
  checkInteger,
  defineSide,
  type Side,
  type SideContext,
  UsageError,
} from '../../backend.ts';
import type { Decoy, DecoySpec, ProcessesApi, ProcessesControls, RecycleOptions } from './api.ts';
import { checkArgv, checkExitCode, checkSpec, imageOf } from './arguments.ts';
import { apiOver } from './calls.ts';
import { CALLER_ID, INIT_ID, RUNNER_ID } from './codes.ts';
import { DecoyRecord } from './decoy-table.ts';
import type { ProcessesEngine } from './engine.ts';
import { interceptNode } from './intercept/index.ts';
import { ProcessesInternals } from './internals.ts';
import { checkBystander } from './reuse.ts';
import { VARIATIONS } from './variations.ts';

export type ProcessesSide = Side<ProcessesApi, ProcessesControls, ProcessesInternals>;

/** What the controls need of the stand-in that they become part of. */
interface Front {
  readonly api: ProcessesApi;
  fail(op: string, options: object): void;
}

const RECYCLE_FIELDS = ['bystander', 'sameStartTime', 'at', 'nth', 'where'];

function recycle(internals: ProcessesInternals, decoy: Decoy, options: RecycleOptions = {}): Decoy {
  const { context, reuse } = internals;
  const former = internals.decoys.mortal('recycle', decoy);
  checkFields('The second argument of recycle', options, RECYCLE_FIELDS);
  checkChoice('recycle: sameStartTime', options.sameStartTime, [true, false]);
  checkInteger('recycle: nth', options.nth, 1);
  if ('where' in options) checkFunction('recycle: where', Reflect.get(options, 'where'));
  if (options.sameStartTime && !internals.engine.isFake) {
    context.fakeOnly('a real process cannot be given a chosen start time');
  }
  const bystander = reuse.bystanderOf(
    former,
    checkBystander('recycle: bystander', options.bystander),
  );
  if (options.at !== undefined) {
    const where = reuse.later(bystander, options);
    (context.standIn() as Front).fail(options.at, { fault: 'recycled', where });
  } else if (options.nth !== undefined || 'where' in options) {
    throw new UsageError('recycle: `nth` and `where` choose a call, so they need `at`.');
  } else {
    reuse.now(bystander, options.sameStartTime ?? false);
  }
  return bystander;
}

function start(internals: ProcessesInternals, given: DecoySpec | readonly string[]): Decoy {
  const record = new DecoyRecord(
    checkSpec('start', Array.isArray(given) ? { argv: given } : (given as DecoySpec)),
  );
  if (internals.decoys.start(record) === 0) return record;
  throw new UsageError(`${record.name} cannot start: the table has no pid left.`);
}

function controlsOver(internals: ProcessesInternals): ProcessesControls {
  const { engine, decoys, reuse, signalLog, context } = internals;
  function changing<Args extends unknown[], T>(change: (...args: Args) => T): (...args: Args) => T {
    return (...args) => {
      try {
        return change(...args);
      } finally {
        internals.changed();
      }
    };
  }
  return {
    caller: decoys.byId(CALLER_ID),
    runner: decoys.byId(RUNNER_ID),
    start: changing((given) => start(internals, given)),
    recycle: changing((decoy, options) => recycle(internals, decoy, options)),
    exit: changing((decoy, code = 0) => {
      checkExitCode('exit: code', code);
      decoys.exit(decoys.mortal('exit', decoy), code);
    }),
    reap: changing((decoy) => {
      const { id, name, state } = decoys.mortal('reap', decoy);
      if (state !== 'zombie') throw new UsageError(`reap needs a zombie, and ${name} is ${state}.`);
      if (engine.reap(id) === 0) return;
      throw new UsageError(
        `${name} cannot be reaped: its parent is stopped, or is the code under test.`,
      );
    }),
    exec: changing((decoy, argv) => {
      const record = decoys.own('exec', decoy);
      if (record.id === INIT_ID) throw new UsageError('exec cannot replace init.');
      if (record.state !== 'running' || record.spec.mainThreadGone || record.spec.unkillable) {
        throw new UsageError(
          `exec needs a process whose main thread runs, and ${record.name} is none.`,
        );
      }
      decoys.exec(record, imageOf(checkArgv('exec: argv', argv)));
    }),
    wrapPids: () => engine.wrapPids(),
    onSpawn(traits) {
      checkFunction('The argument of onSpawn', traits);
      internals.spawnTraits = traits;
    },
    mayRecycle(options) {
      checkFields('The argument of mayRecycle', options, ['target', 'bystander']);
      reuse.target = options.target && decoys.mortal('mayRecycle', options.target);
      reuse.bystander = checkBystander('mayRecycle: bystander', options.bystander);
    },
    mayVary(...names) {
      for (const name of names) checkChoice('An argument of mayVary', name ?? null, VARIATIONS);
      if (internals.variations) internals.variations.allowed = names;
    },
    acceptLastInstant() {
      signalLog.acceptsLastInstant = true;
    },
    find: (pid) => decoys.byPid(pid),
    signals: () => [...signalLog.received],
    holders() {
      internals.endings?.noteLook(decoys.records);
      return decoys.holders();
    },
    intercept() {
      internals.stopIntercepting ??= interceptNode((context.standIn() as Front).api, internals);
    },
  };
}

export function sideOver(
  engine: ProcessesEngine,
  context: SideContext,
  description: string,
): ProcessesSide {
  const internals = new ProcessesInternals(engine, context);
  return defineSide({
    api: apiOver(internals),
    controls: controlsOver(internals),
    internals,
    events: () => internals.events(),
    // For slow exits, and to tell whether the code slept between a check and a signal.
    usesTestClock: true,
    close: () => internals.close(),
    description,
  });
}
