/** Makes a side of the seam from either kernel: the API, the controls and the events. */
import { UsageError } from '../../core/errors.ts';
import { defineSide, type Side, type SideContext } from '../../core/side.ts';
import { checkChoice, checkFields, checkFunction, checkInteger } from '../../core/usage.ts';
import type { Decoy, DecoySpec, ProcessesApi, ProcessesControls, RecycleOptions } from './api.ts';
import { apiOver } from './calls.ts';
import { interceptNode } from './intercept/index.ts';
import { CALLER_ID, INIT_ID, type Kernel, RUNNER_ID } from './kernel.ts';
import { bystanderSpec } from './reuse.ts';
import { Member } from './roster.ts';
import { checkArgv, checkExitCode, checkSpec, imageOf } from './spec.ts';
import { Stage } from './stage.ts';

export type ProcessesSide = Side<ProcessesApi, ProcessesControls>;

/** What the controls need of the stand-in that they become part of. */
interface Front {
  readonly api: ProcessesApi;
  fail(op: string, options: object): void;
}

const RECYCLE_FIELDS = ['bystander', 'sameStartTime', 'at', 'nth', 'where'];

const stages = new WeakMap<ProcessesControls, Stage>();

/** For the declaration's hooks, which are given the controls. */
export function stageOf(controls: ProcessesControls): Stage {
  return stages.get(controls)!;
}

function recycle(stage: Stage, decoy: Decoy, options: RecycleOptions = {}): Decoy {
  const { context, reuse } = stage;
  const former = stage.roster.mortal('recycle', decoy);
  checkFields('The second argument of recycle', options, RECYCLE_FIELDS);
  checkChoice('recycle: sameStartTime', options.sameStartTime, [true, false]);
  checkInteger('recycle: nth', options.nth, 1);
  if ('where' in options) checkFunction('recycle: where', Reflect.get(options, 'where'));
  if (options.sameStartTime && !stage.kernel.isFake) {
    context.fakeOnly('a real process cannot be given a chosen start time');
  }
  const bystander = new Member(bystanderSpec('recycle: bystander', options.bystander), former);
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

function start(stage: Stage, given: DecoySpec | readonly string[]): Decoy {
  const member = new Member(
    checkSpec('start', Array.isArray(given) ? { argv: given } : (given as DecoySpec)),
  );
  if (stage.roster.start(member) === 0) return member;
  throw new UsageError(`${member.name} cannot start: the table has no pid left.`);
}

function controlsOver(stage: Stage): ProcessesControls {
  const { kernel, roster, reuse, witness, context } = stage;
  function changing<Args extends unknown[], T>(change: (...args: Args) => T): (...args: Args) => T {
    return (...args) => {
      try {
        return change(...args);
      } finally {
        stage.changed();
      }
    };
  }
  return {
    caller: roster.byId(CALLER_ID),
    runner: roster.byId(RUNNER_ID),
    start: changing((given) => start(stage, given)),
    recycle: changing((decoy, options) => recycle(stage, decoy, options)),
    exit: changing((decoy, code = 0) => {
      checkExitCode('exit: code', code);
      kernel.exit(roster.mortal('exit', decoy).id, code);
    }),
    reap: changing((decoy) => {
      const { id, name, state } = roster.mortal('reap', decoy);
      if (state !== 'zombie') throw new UsageError(`reap needs a zombie, and ${name} is ${state}.`);
      if (kernel.reap(id) === 0) return;
      throw new UsageError(
        `${name} cannot be reaped: its parent is stopped, or is the code under test.`,
      );
    }),
    exec: changing((decoy, argv) => {
      const member = roster.own('exec', decoy);
      if (member.id === INIT_ID) throw new UsageError('exec cannot replace init.');
      if (member.state !== 'running' || member.spec.mainThreadGone || member.spec.unkillable) {
        throw new UsageError(
          `exec needs a process whose main thread runs, and ${member.name} is none.`,
        );
      }
      roster.exec(member, imageOf(checkArgv('exec: argv', argv)));
    }),
    wrapPids: () => kernel.wrapPids(),
    onSpawn(traits) {
      checkFunction('The argument of onSpawn', traits);
      stage.spawnTraits = traits;
    },
    mayRecycle(options) {
      checkFields('The argument of mayRecycle', options, ['target', 'bystander']);
      reuse.target = options.target && roster.mortal('mayRecycle', options.target);
      reuse.bystander = bystanderSpec('mayRecycle: bystander', options.bystander);
    },
    acceptLastInstant() {
      witness.acceptsLastInstant = true;
    },
    find: (pid) => roster.byPid(pid),
    signals: () => [...witness.received],
    holders: () => roster.holders(),
    intercept() {
      stage.stopIntercepting ??= interceptNode((context.standIn() as Front).api, roster);
    },
  };
}

export function sideOver(kernel: Kernel, context: SideContext, description: string): ProcessesSide {
  const stage = new Stage(kernel, context);
  const controls = controlsOver(stage);
  stages.set(controls, stage);
  return defineSide({
    api: apiOver(stage),
    controls,
    events: () => stage.events(),
    // For slow exits, and to tell whether the code slept between a check and a signal.
    usesTestClock: true,
    close: () => stage.close(),
    description,
  });
}
