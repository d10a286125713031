/** The scenarios that the tests and the mutants share. Each takes the host code to try. */
import assert from 'node:assert/strict';
import {
  chipBackend,
  ChipError,
  type ChipStandIn,
  type ChipMailboxState,
  retainersOf,
  type Rig,
  vectorAdd,
} from 'stuntrig';
import type * as host from './host.ts';

export type Host = typeof host;
export type Path = 'direct' | 'child' | 'children';
export type Scenario = (subject: Host, rig: Rig) => Promise<void>;

/** Children have no sticky word and no deadline here: either would hide a missing lease. */
export function newWorker(subject: Host, chips: ChipStandIn, path: Path): host.Worker {
  const { Worker, DirectChip, Children } = subject;
  const [first = 0, second = first] = chips.devices;
  if (path === 'direct') return new Worker(new DirectChip(chips.api, first));
  const devices = path === 'child' ? [first] : [first, second];
  const options = { stickyShutdown: false, deadlineMs: Infinity };
  return new Worker(new Children(chips.api, devices, options));
}

async function ready(subject: Host, rig: Rig, path: Path): Promise<[ChipStandIn, host.Worker]> {
  const chips = await rig.use(chipBackend);
  chips.mayFail();
  const worker = newWorker(subject, chips, path);
  await worker.init();
  return [chips, worker];
}

async function openMailbox(
  { Mailbox }: Host,
  rig: Rig,
  stickyShutdown = true,
): Promise<host.Mailbox> {
  const chips = await rig.use(chipBackend);
  chips.mayFail();
  const child = await chips.api.spawnChild(chips.devices[0]!, { stickyShutdown });
  // A search would otherwise repeat itself for each order in which the start can go.
  await rig.idle();
  await chips.api.waitReady(child);
  return new Mailbox(chips.api, child);
}

interface ShutdownOptions {
  readonly stickyShutdown?: boolean;
  /** Is told which store, if any, overwrote the shutdown, whether the run ended or hung. */
  readonly onEnd?: (erasedBy: ChipMailboxState | undefined) => void;
}

/** A command and a shutdown at once, with no lease and no deadline. */
export async function commandMeetsShutdown(
  subject: Host,
  rig: Rig,
  { stickyShutdown = true, onEnd }: ShutdownOptions = {},
): Promise<void> {
  const chips = await rig.use(chipBackend);
  const mailbox = await openMailbox(subject, rig, stickyShutdown);
  let report = (): void => onEnd?.(chips.inspectChild(mailbox.child).erasedBy);
  rig.onClose(() => report());
  await rig.concurrently(
    {
      command: () => mailbox.send({ op: 'malloc', sizeBytes: 16 }),
      shutdown: () => mailbox.terminate().then(() => mailbox.exited()),
    },
    { mayReject: [subject.ChildDied] },
  );
  report();
  report = () => {};
  await mailbox.release();
}

/** One command, with whichever fault the explorer picks. */
export const commandMayFail: Scenario = async (subject, rig) => {
  const chips = await rig.use(chipBackend);
  const mailbox = await openMailbox(subject, rig);
  chips.mayFail('storeCommand');
  const command = (): Promise<unknown> => mailbox.send({ op: 'malloc', sizeBytes: 16 });
  await rig.concurrently({ command }, { mayReject: [ChipError, subject.ChildDied] });
  await mailbox.terminate();
  await mailbox.release();
};

export const registerMeetsClose =
  (path: Path): Scenario =>
  async (subject, rig) => {
    const [, worker] = await ready(subject, rig, path);
    await rig.concurrently(
      { register: () => worker.register(vectorAdd), close: () => worker.close() },
      { mayReject: [subject.WrongState] },
    );
  };

export const unregisterMeetsClose =
  (path: Path): Scenario =>
  async (subject, rig) => {
    const [, worker] = await ready(subject, rig, path);
    const id = await worker.register(vectorAdd);
    await rig.concurrently(
      { unregister: () => worker.unregister(id), close: () => worker.close() },
      { mayReject: [subject.WrongState] },
    );
  };

export const twoClosers: Scenario = async (subject, rig) => {
  const [, worker] = await ready(subject, rig, 'child');
  await rig.concurrently({ first: () => worker.close(), second: () => worker.close() });
};

export const freeMeetsRun: Scenario = async (subject, rig) => {
  const [, worker] = await ready(subject, rig, 'direct');
  const id = await worker.register(vectorAdd);
  const buffer = await worker.malloc(4);
  await rig.concurrently(
    { run: () => worker.run(id, [buffer, buffer, buffer], 1), free: () => worker.free(buffer) },
    { mayReject: [subject.WrongState] },
  );
  await worker.close();
};

/** The second child's registration fails after it has taken its slot. */
export const registerIsRetried: Scenario = async (subject, rig) => {
  const [chips, worker] = await ready(subject, rig, 'children');
  chips.fail('storeCommand', { fault: 'failed', nth: 2 });
  try {
    await assert.rejects(worker.register(vectorAdd), { code: 'device' });
    await worker.register(vectorAdd);
  } finally {
    await worker.close();
  }
};

/** Nobody closes a Worker whose init failed. */
export const secondChildFailsInit: Scenario = async (subject, rig) => {
  const chips = await rig.use(chipBackend);
  chips.fail('spawnChild', { fault: 'initFails', nth: 2 });
  const worker = newWorker(subject, chips, 'children');
  await assert.rejects(worker.init(), ChipError);
  assert.equal(worker.state, 'FAILED');
};

export interface Remains {
  /** Until its stack is read, an error keeps the `this` of its frames alive. */
  readonly error: unknown;
  readonly worker: WeakRef<object>;
  readonly chip: WeakRef<object>;
  readonly callable: WeakRef<object>;
}

/** Uses a Worker, closes it, and keeps only an error that it threw, as a test runner would. */
export async function closeAndKeepError(subject: Host, rig: Rig): Promise<Remains> {
  const chips = await rig.use(chipBackend);
  const chip = chips.api.createChip();
  const api = { ...chips.api, createChip: handOver(chip) };
  const worker = new subject.Worker(new subject.DirectChip(api, chips.devices[0]!));
  const callable = { ...vectorAdd };
  await worker.register(callable);
  await worker.init();
  await worker.close();
  return {
    error: await worker.malloc(4).catch((error: unknown) => error),
    worker: new WeakRef(worker),
    chip: new WeakRef(chip),
    callable: new WeakRef(callable),
  };
}

/** A function that returns the value once, and does not keep it. */
function handOver<T>(value: T): () => T {
  return Array.prototype.pop.bind([value]) as () => T;
}

export const closedWorkerIsEmpty: Scenario = async (subject, rig) => {
  const remains = await closeAndKeepError(subject, rig);
  for (const name of ['chip', 'callable'] as const) {
    const path = await retainersOf(remains[name]);
    const fromError = path?.slice(path.findIndex((link) => link.startsWith('.error')));
    assert(path === undefined, `the ${name} is kept alive by:\n${fromError?.join('\n')}`);
  }
  assert(remains.worker.deref(), 'the error did not keep the Worker alive');
};
