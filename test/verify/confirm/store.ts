/** A backend whose real side is plain JavaScript on real timers, so these tests need no addon. */
import { setTimeout as sleep } from 'node:timers/promises';
import { check, defineBackend, type ExploreOptions, type Scenario } from 'stuntrig';

export interface Store {
  open(): Promise<object>;
  read(file: object): Promise<number>;
  status(file: object): Promise<string>;
  size(): number;
  close(file: object): Promise<void>;
}

const FAKE: Store = {
  open: async () => ({}),
  read: async () => 1,
  status: async () => 'ready',
  size: () => 1,
  close: async () => {},
};

/** Each real call takes a different time, so that its own order is not the fake's. */
export function storeWith(real: Partial<Store> = {}, log: string[] = []) {
  const slow =
    <T>(name: string, delayMs: number, work: (file: object) => Promise<T>) =>
    async (file?: object) => {
      log.push(name);
      await sleep(delayMs);
      return work(file!);
    };
  const { open, read, status, size, close } = { ...FAKE, ...real };
  return defineBackend<Store>({
    name: 'store',
    handles: { file: {} },
    ops: {
      open: { opens: 'file' },
      read: { uses: 0, faults: { failed: {}, torn: { fakeOnly: true, explored: false } } },
      status: { uses: 0, readOnly: true },
      size: { sync: true },
      close: { closes: 0 },
    },
    fake: () => ({ ...FAKE }),
    real: () => ({
      open: slow('open', 9, open),
      read: slow('read', 1, read),
      status: slow('status', 1, status),
      size,
      close: slow('close', 5, close),
    }),
  });
}

export async function failureOf(scenario: Scenario, options: ExploreOptions = {}) {
  const { failure, summary } = await check(scenario, { runs: 2000, ...options });
  if (failure === undefined) throw new Error(`The search found nothing.\n${summary}`);
  return failure;
}
