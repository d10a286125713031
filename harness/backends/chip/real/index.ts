/** The real side: threads and child processes on a real driver, through native/chip. */
import {
  type DeviceInfo,
  type LoadedDriver,
  locateBuilt,
  openDeviceDriver,
  settlesWithin,
  type SideContext,
  UsageError,
} from '../../../backend.ts';
import { Exit, Op, Status, Word } from '../codes.ts';
import type {
  ChipEngine,
  ChipReply,
  ChipRequest,
  EngineChild,
  EngineChip,
  Soon,
  Spawn,
} from '../engine.ts';
import { type ChipSide, sideOver } from '../side.ts';
import { FreshWorkers } from './fresh-workers.ts';
import { lockstepOn } from './lockstep.ts';
import { chipAddon, encode, type NativeChild, WorkerThread } from './native.ts';
import { Poller } from './poller.ts';

/** How long a closing rig waits for its kernels to end and its children to die. */
const CLOSE_LIMIT_MS = 10_000;

/** The executable that a child worker runs. */
let childProgram: string | undefined;

const hasExited = (child: NativeChild): boolean => child.load(Word.exit) !== Exit.running;

class RealChipEngine implements ChipEngine {
  readonly devices: readonly number[];
  readonly #driver: LoadedDriver;
  readonly #context: SideContext;
  readonly #threads: WorkerThread[] = [];
  readonly #children = new Set<NativeChild>();
  readonly #poller = new Poller();
  /** Where the workers run if an earlier test has spent this process. */
  readonly #fresh: FreshWorkers | undefined;
  #watchesChildren = false;

  constructor(driver: LoadedDriver, devices: readonly number[], context: SideContext) {
    this.#driver = driver;
    this.devices = devices;
    this.#context = context;
    this.#fresh = driver.isSpent ? new FreshWorkers() : undefined;
  }

  deviceInfo(device: number): DeviceInfo {
    return this.#driver.info(device);
  }

  setDeviceMemory(): void {
    this.#context.fakeOnly("a real device's memory cannot be set");
  }

  poisonDevice(): void {
    this.#context.fakeOnly('a real device is never poisoned on purpose');
  }

  deviceFailed(device: number, cause: Error): void {
    this.#context.deviceFailed(device, cause);
  }

  createChip(): EngineChip {
    const thread = new WorkerThread(this.#driver, this.#fresh?.startThread);
    this.#threads.push(thread);
    return {
      get isPoisoned() {
        return thread.isPoisoned;
      },
      attempt: (request) => this.#busy(thread.send(request).finally(() => this.#poller.askNow())),
      submit: (request) => this.#submit(thread, request),
    };
  }

  spawnChild({ device, sticky, injection, holds }: Spawn): EngineChild {
    const { path, target } = this.#driver;
    childProgram ??= locateBuilt('stuntrig-chip');
    const command = [childProgram, path, ...[device, Number(sticky), injection].map(String)];
    const child = new (chipAddon().ChipChild)(command, holds);
    this.#children.add(child);
    this.#watchChildren();
    const stirring =
      <Args extends unknown[]>(act: (...args: Args) => void) =>
      (...args: Args): void => {
        if (!this.#children.has(child)) return;
        act(...args);
        this.#watchChildren();
        // A waiter must see a store of its own process before the next one can erase it.
        this.#poller.askNow();
      };
    return {
      pid: child.pid(),
      load: (word) => child.load(word),
      store: stirring((word, value) => child.store(word, value)),
      storeCommand: (request) => child.storeCommand(...encode(request, target)),
      loadReply: () => child.loadReply(),
      kill: stirring(() => child.kill()),
      orphan: stirring(() => child.orphan()),
      release: () => {
        if (!hasExited(child)) return Status.inUse;
        this.#children.delete(child);
        child.close();
        return Status.ok;
      },
    };
  }

  until<T>(probe: () => T | undefined): Soon<T> {
    return this.#poller.until(probe);
  }

  async close(): Promise<void> {
    this.#poller.clear();
    const children = [...this.#children];
    this.#children.clear();
    for (const child of children) child.kill();
    const ended = Promise.all([
      this.#poller.until(() => children.every(hasExited) || undefined),
      ...this.#threads.map((thread) => this.#submit(thread, { op: Op.finalize })),
    ]);
    const inTime = await settlesWithin(ended, CLOSE_LIMIT_MS);
    this.#poller.clear();
    for (const it of [...this.#threads, ...children]) it.close();
    if (this.#fresh) await settlesWithin(this.#fresh.close(), CLOSE_LIMIT_MS);
    if (inTime) return;
    const stuck = new UsageError(
      `A kernel, a driver call or a killed child had not ended ${CLOSE_LIMIT_MS} ms after the test.`,
    );
    for (const device of this.devices) this.deviceFailed(device, stuck);
    throw stuck;
  }

  /** `rig.idle()` waits for the device, but not for a run that the test holds. */
  async #submit(thread: WorkerThread, request: ChipRequest): Promise<ChipReply> {
    const again = async (eager: boolean): Promise<ChipReply> => {
      await this.#poller.pause(eager);
      return thread.send(request);
    };
    let reply = await this.#busy(thread.send(request));
    for (let attempts = 0; reply.status === Status.pending; attempts++) {
      await this.#poller.until(() => !thread.holdsRun || undefined, false);
      reply = await this.#busy(again(attempts === 0));
    }
    // A reset or a finalize ends a hold that others may be waiting on.
    this.#poller.askNow();
    return reply;
  }

  #busy<T>(work: Promise<T>): Promise<T> {
    this.#context.outside(work);
    return work;
  }

  /** Makes `rig.idle()` wait until no child has anything left to do. */
  #watchChildren(): void {
    if (this.#watchesChildren) return;
    const quiet = this.#poller.until(() => {
      this.#watchesChildren = ![...this.#children].every((child) => child.isQuiet());
      return this.#watchesChildren ? undefined : true;
    });
    if (quiet instanceof Promise) this.#context.outside(quiet);
  }
}

export async function openReal(context: SideContext): Promise<ChipSide> {
  const driver = await openDeviceDriver(context.settings);
  const devices = await context.devices(driver);
  const engine = new RealChipEngine(driver, devices, context);
  return sideOver(engine, context, {
    lockstep: () => lockstepOn(engine),
    close: () => engine.close(),
    description: `chips: ${driver.describe(devices)}`,
  });
}
