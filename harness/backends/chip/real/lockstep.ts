/**
 * Lets `confirm` force the fake's order on the real side. In lockstep a child is held before each
 * of its steps, and a run is held from its launch, until the fake's event for it is taken.
 */
import type { Lockstep } from '../../../backend.ts';
import { Exit, Op, Status, STEP_NAMES, Word } from '../codes.ts';
import { type ChipEngine, type EngineChild, type EngineChip, NO_BYTES } from '../engine.ts';

const EVERY_STEP = (1 << STEP_NAMES.length) - 1;
const NOT_HELD = -1;

interface LockstepActor {
  nameOf(): string;
  take(): Promise<void>;
  end(): void;
}

/** Applies to the workers and children that `engine` makes from now on. */
export function lockstepOn(engine: ChipEngine): Lockstep {
  const actors: LockstepActor[] = [];
  const createChip = engine.createChip.bind(engine);
  const spawnChild = engine.spawnChild.bind(engine);
  engine.createChip = (nameOf) => {
    const [worker, actor] = steppedChip(engine, createChip(nameOf));
    actors.push({ ...actor, nameOf });
    return worker;
  };
  engine.spawnChild = (spawn, nameOf) => {
    const child = spawnChild({ ...spawn, holds: EVERY_STEP }, nameOf);
    const [worker, actor] = steppedChild(engine, child, spawn.holds);
    actors.push({ ...actor, nameOf });
    return worker;
  };
  return {
    take: ({ actor }) => actors.find((it) => it.nameOf() === actor)?.take(),
    end() {
      Object.assign(engine, { createChip, spawnChild });
      for (const actor of actors.splice(0)) actor.end();
    },
  };
}

/** The test sees only its own holds, which `holds` begins as. */
function steppedChild(
  engine: ChipEngine,
  child: EngineChild,
  holds: number,
): [EngineChild, Omit<LockstepActor, 'nameOf'>] {
  let isLocked = true;
  /** Resolves to the step that it stops before, or to `NOT_HELD` if it exits instead. */
  const stop = async (): Promise<number> =>
    engine.until(() => {
      const step = child.load(Word.heldAt);
      return step !== NOT_HELD || child.load(Word.exit) !== Exit.running ? step : undefined;
    });
  const worker: EngineChild = {
    ...child,
    load(word) {
      const value = child.load(word);
      if (word === Word.holds) return holds;
      return word === Word.heldAt && (holds & (1 << value)) === 0 ? NOT_HELD : value;
    },
    store(word, value) {
      if (word === Word.holds) holds = value;
      child.store(word, word === Word.holds && isLocked ? EVERY_STEP : value);
    },
  };
  async function take(): Promise<void> {
    const step = await stop();
    if (step === NOT_HELD || !isLocked) return;
    // No step leads straight back to itself, so the child stops again before the next.
    child.store(Word.holds, EVERY_STEP & ~(1 << step));
    await stop();
    worker.store(Word.holds, holds);
  }
  function end(): void {
    isLocked = false;
    worker.store(Word.holds, holds);
  }
  return [worker, { take, end }];
}

function steppedChip(
  engine: ChipEngine,
  chip: EngineChip,
): [EngineChip, Omit<LockstepActor, 'nameOf'>] {
  let isLocked = true;
  let testHolds = false;
  let launching = 0;
  /** The run that has been launched, and whose end has not been taken. */
  let run: number | undefined;
  const hold = (held: boolean): unknown => chip.attempt({ op: Op.holdRuns, id: Number(held) });
  const worker: EngineChip = {
    get isPoisoned() {
      return chip.isPoisoned;
    },
    attempt(request) {
      if (request.op !== Op.holdRuns || !isLocked) return chip.attempt(request);
      testHolds = request.id !== 0;
      return { status: Status.ok, value: 0, data: NO_BYTES, text: '' };
    },
    async submit(request) {
      if (request.op === Op.reset || request.op === Op.finalize) {
        // These give up on a run that is held, but wait for one that is running.
        const mayGo = (): boolean => !isLocked || testHolds || (!launching && run === undefined);
        if (!mayGo()) await engine.until(() => mayGo() || undefined);
        run = undefined;
        testHolds &&= request.op !== Op.reset;
      }
      if (request.op !== Op.run || !isLocked) return chip.submit(request);
      hold(true);
      launching++;
      const reply = await chip.submit(request);
      launching--;
      if (reply.status === Status.ok) run = reply.value;
      return reply;
    },
  };
  async function take(): Promise<void> {
    const id = await engine.until(() => run ?? (isLocked ? undefined : 0));
    if (!isLocked) return;
    hold(false);
    hold(true);
    await chip.submit({ op: Op.poll, id });
    if (run === id) run = undefined;
  }
  function end(): void {
    isLocked = false;
    hold(testHolds);
  }
  return [worker, { take, end }];
}
