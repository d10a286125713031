/** The examples' mutants: each failure is found on the fakes, and then forced on the real side. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  check,
  confirm,
  processesBackend,
  transferBackend,
  type MutantsOptions,
  type Rig,
} from 'stuntrig';
import { EXPLORED } from '../../examples/chip-worker/mutants.ts';
import { EXPLORED_MUTANTS } from '../../examples/deferred-release/mutants.ts';
import { EXPLORED_MUTANTS as SUPERVISOR_MUTANTS } from '../../examples/gpu-reclaim/supervisor-mutants.ts';
import { RACES_AND_CLEANUPS } from '../../examples/session-lifecycle/mutants.ts';
import { openDeviceDriver } from '../../harness/hardware/devices/driver.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { Copy } from '../../harness/verify/mutants/copy.ts';
import { applyEdits } from '../../harness/verify/mutants/edits.ts';
import { realProcesses } from '../backends/processes/support.ts';
import { Pair } from '../backends/transfer/pair.ts';
import { needs } from '../support/prerequisites.ts';
import { slowTier } from '../support/tiers.ts';

afterEach(() => void vi.unstubAllEnvs());

const casesOf = (...suites: object[]) =>
  (suites as MutantsOptions<never>[]).flatMap((suite) =>
    suite.mutants.map((mutant, index) => ({ name: mutant.name, mutant, suite, index })),
  );

async function findAndConfirm({ suite, mutant, index }: ReturnType<typeof casesOf>[number], skip) {
  if (index > 0) slowTier(skip);
  const file = fileURLToPath(suite.file);
  const copy = new Copy(
    file,
    applyEdits(
      readFileSync(file, 'utf8'),
      'edits' in mutant ? mutant.edits : [mutant],
      mutant.name,
    ),
  );
  onTestFinished(copy.remove);
  const subject = await suite.load!(copy.path);
  const scenario = (rig: Rig) => (mutant.scenario ?? suite.scenario)!(subject, rig);

  vi.stubEnv('STUNTRIG_MODE', 'fake');
  const { failure } = await check(scenario, { runs: 2000, ...suite.explore });
  expect(failure).toBeDefined();
  const { report, ...answer } = await confirm(scenario, failure!.token);
  expect(answer, `${report}\n\nOn the fakes:\n${failure!.report}`).toEqual({
    answer: 'confirmed',
    kinds: failure!.kinds,
  });
  return report;
}

describe('deferred release, on real NIXL', () => {
  test.for(casesOf(EXPLORED_MUTANTS))('$name', async (mutant, { skip }) => {
    needs(skip, 'addon', 'nixl');
    expect(await findAndConfirm(mutant, skip)).toContain('Ran on: transfer: NIXL');
  });
});

test('a transfer on real NIXL is in progress until the step at which it lands', async ({
  skip,
}) => {
  needs(skip, 'addon', 'nixl');
  async function pollsOnce(rig: Rig) {
    const pair = new Pair((await rig.use(transferBackend)).api, 4);
    expect(pair.status(pair.posted())).toBe('done');
  }
  vi.stubEnv('STUNTRIG_MODE', 'fake');
  const { failure } = await check(pollsOnce, { faults: 0 });
  expect(failure!.kinds).toContain('assertion');
  expect(await confirm(pollsOnce, failure!.token)).toMatchObject({ answer: 'confirmed' });
});

describe('the chip worker, on a real driver', () => {
  test.for(casesOf(...EXPLORED))('$name', async (mutant, { skip }) => {
    needs(skip, 'addon', () => openDeviceDriver(readSettings()));
    expect(await findAndConfirm(mutant, skip)).toMatch(/Ran on: chips: the \w+ driver/);
  });
});

describe('the session lifecycle, on real hosts', () => {
  beforeEach(({ skip }) => needs(skip, 'posix'));
  test.for(casesOf(RACES_AND_CLEANUPS))('$name', async (mutant, { skip }) => {
    expect(await findAndConfirm(mutant, skip)).toContain('Ran on: sessions');
  });
});

describe('the supervisor, on real processes', () => {
  test.for(casesOf(SUPERVISOR_MUTANTS))('$name', async (mutant, { skip }) => {
    needs(skip, 'addon', realProcesses);
    expect(await findAndConfirm(mutant, skip)).toContain('Ran on: processes');
  });
});

test("a decoy's slow exit is on the scenario's clock", async ({ skip }) => {
  needs(skip, 'addon', realProcesses);
  vi.stubEnv('STUNTRIG_MODE', 'fake');
  const scenario = async (rig: Rig) => {
    const { api, start, mayFail } = await rig.use(processesBackend);
    mayFail();
    const { pid } = start({ argv: ['/bin/engine'], exitDelayMs: 3_600_000 });
    api.kill(pid);
    await new Promise((resolve) => setTimeout(resolve, 7_200_000));
    api.kill(pid, 'SIGKILL');
  };
  const { failure } = await check(scenario, { timers: 'last' });
  expect(await confirm(scenario, failure!.token)).toMatchObject({ answer: 'confirmed' });
});
