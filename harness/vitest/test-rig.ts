/** One test's rig, and what its marks ask for before the test starts. */
import type { TestContext } from 'vitest';
import { realNowMs } from '../core/real-time.ts';
import { readSettings, type Settings, usesHardware } from '../core/settings.ts';
import { PlainRig } from '../create-rig.ts';
import { type Marks, marksOf, reasonToSkip } from './marks.ts';
import { withoutStacks } from './without-stacks.ts';

type Context = Pick<TestContext, 'task' | 'skip' | 'onTestFinished'>;

const settingsBySuite = new WeakMap<object, Settings>();

/** Reading the environment is a tenth of an empty test's cost. Marks need it only once a suite. */
function settingsFor({ suite, file }: Context['task']): Settings {
  let settings = settingsBySuite.get(suite ?? file);
  if (settings === undefined) settingsBySuite.set(suite ?? file, (settings = readSettings()));
  return settings;
}

export class TestRig {
  readonly marks: Marks;
  readonly #context: Context;
  #isAlone = false;
  #rig: PlainRig | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.marks = marksOf(context.task);
  }

  /** Made on first use: a headless test that only searches has no need of one. */
  get rig(): PlainRig {
    return this.#rig ?? this.#open();
  }

  async start(): Promise<void> {
    const settings = settingsFor(this.#context.task);
    const reason = reasonToSkip(this.marks, settings);
    if (reason !== undefined) this.#context.skip(reason);
    const onHardware = usesHardware(settings);
    this.#isAlone = onHardware && this.marks.quarantined !== undefined;
    // An open rig is what lets a crash be put down to this test.
    if (onHardware) this.#open();
    if (!this.#isAlone && this.marks.devices === undefined) return;
    const { station } = this.rig;
    station.startMs = undefined;
    await this.rig.devices();
    station.startMs = realNowMs();
  }

  async #close(): Promise<void> {
    // However it came to be skipped, a test that stopped half-way leaves nothing to judge.
    const skipped = this.#context.task.result?.state === 'skip';
    await (skipped ? this.#rig?.close().catch(() => {}) : this.#rig?.close());
  }

  #open(): PlainRig {
    const { task, skip, onTestFinished } = this.#context;
    const timeoutMs = Number.isFinite(task.timeout) ? Math.max(Math.ceil(task.timeout), 0) : 0;
    this.#rig = new PlainRig({
      skip: (reason) => skip(reason),
      devices: this.#isAlone ? 'all' : this.marks.devices,
      test: `${task.file.name} > ${task.fullTestName}`,
      timeoutMs,
    });
    // Not a fixture's teardown: Vitest 4 skips that if another's throws, and repeats it if it does.
    withoutStacks(() => onTestFinished(() => this.#close(), 0));
    return this.#rig;
  }
}
