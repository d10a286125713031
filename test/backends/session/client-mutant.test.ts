import assert from 'node:assert/strict';
import { beforeEach, expect, test } from 'vitest';
import { checkMutants, type Rig } from 'stuntrig';
import { DEFAULT_DEADLINES } from '../../../harness/backends/session/engine.ts';
import { HostProcess } from '../../../harness/backends/session/real/host-process.ts';
import { HostLink } from '../../../harness/backends/session/real/link.ts';
import { HostWatchdog } from '../../../harness/backends/session/real/watchdog.ts';
import { needs } from '../../support/prerequisites.ts';
import { planFor } from './real.ts';
import { failure, PLAN } from './talk.ts';

type Subject = typeof import('../../../harness/backends/session/real/client.ts');

async function queuedBehindATimeout({ Client }: Subject, rig: Rig): Promise<void> {
  const watchdog = new HostWatchdog();
  rig.onClose(() => watchdog.close());
  const link = new HostLink(
    new HostProcess(planFor('invoke', 'hangs').command, watchdog),
    () => {},
  );
  rig.onClose(() => link.close(0));
  const client = new Client('id', link, () => ({
    ...DEFAULT_DEADLINES,
    invokeMs: 20,
    graceMs: 20,
  }));
  await client.start(PLAN);
  const turns = ['first', 'queued'].map((input) => failure(client.invoke({ input })));
  assert.deepEqual(await Promise.all(turns), ['host_timeout', 'host_unavailable']);
}

beforeEach(({ skip }) => needs(skip, 'posix'));

test('no queued turn gets through between a timeout and the eviction', async () => {
  const results = await checkMutants({
    file: new URL('../../../harness/backends/session/real/client.ts', import.meta.url),
    load: (path) => import(path) as Promise<Subject>,
    scenario: queuedBehindATimeout,
    timeoutMs: 30_000,
    mutants: [
      {
        name: 'the eviction comes after the turn has been given up',
        find: 'includes(outcome.code)) await this.#evict();',
        replace: 'includes(outcome.code)) void this.#link.end(20).then(() => this.#evict());',
        kind: 'assertion',
      },
    ],
  });
  expect(results).toHaveLength(1);
});
