/** One test's rig, and what its marks ask for before the test starts. */
import type { TestContext } from 'vitest';
import { readSettings, type Settings, usesHardware } from '../core/settings.ts';
import { PlainRig } from '../create-rig.ts';
import type { ExploreOptions } from '../explore/search/options.ts';
import { usesPool } from '../hardware/pool/device-lease.ts';
import { enterTest } from '../hardware/pool/test-scope.ts';
import { realNowMs } from '../support/real-time.ts';
import { type Marks, marksOf, reasonToSkip } from './marks.ts';
import { withoutStacks } from './without-stacks.ts';

type TestRigContext = Pick<TestContext, 'task' | 'skip' | 'onTestFinished'>;

const settingsBySuite = new WeakMap<object, Settings>();

/** Reading the environment is a tenth of an empty test's cost. Marks need it only once a suite. */
function settingsFor({ suite, file }: TestRigContext['task']): Settings {
  let settings = settingsBySuite.get(suite ?? file);
  if (settings === undefined) settingsBySuite.set(suite ?? file, (settings = readSettings()));
  return settings;
}

export class TestRig {
  readonly marks: Marks;
  readonly #context: TestRigContext;
  #isAlone = false;
  #rig: PlainRig | undefined;

  constructor(context: TestRigContext) {
    this.#context = context;
    this.marks = marksOf(context.task);
  }

  /** Made on first use: a headless test that only searches has no need of one. */
  get rig(): PlainRig {
    return this.#rig ?? this.#open();
  }

  /** A search's options, with the test's `strict` and `allow` where it gives none of its own. */
  withRules(options: ExploreOptions = {}): ExploreOptions {
    const { strict, allow } = this.marks;
    if (strict === undefined && allow === undefined) return options;
    return { ...options, strict: options.strict ?? strict, allow: options.allow ?? allow };
  }

  /** Vitest runs each hook and the test's body in a context of its own, so each has to enter. */
  enter(): void {
    const { task } = this.#context;
    if (usesPool(settingsFor(task))) enterTest(task);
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
    const { machine } = this.rig;
    machine.startMs = undefined;
    await this.rig.devices();
    machine.startMs = realNowMs();
  }

  async #close(): Promise<void> {
    // However it came to be skipped, a test that stopped half-way leaves nothing to judge.
    const skipped = this.#context.task.result?.state === 'skip';
    await (skipped ? this.#rig?.close().catch(() => {}) : this.#rig?.close());
  }

  #open(): PlainRig {
    const { task, skip, onTestFinished } = this.#context;
    const timeoutMs = Number.isFinite(task.timeout) ? Math.max(Math.ceil(task.timeout), 0) : 0;
    this.#rig = new PlainRig(
      {
        skip: (reason) => skip(reason),
        devices: this.#isAlone ? 'all' : this.marks.devices,
        test: `${task.file.name} > ${task.fullTestName}`,
        timeoutMs,
        strict: this.marks.strict,
        allow: this.marks.allow,
      },
      task,
    );
    // Not a fixture's teardown: Vitest 4 skips that if another's throws, and repeats it if it does.
    withoutStacks(() => onTestFinished(() => this.#close(), 0));
    return this.#rig;
  }
}
