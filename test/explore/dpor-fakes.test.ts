/**
 * `dpor` trusts what a backend declares about each call and event. So on random small programs over
 * each built-in fake, it must reach exactly the results and findings that `exhaustive` does.
 */
import fc from 'fast-check';
import { check, defineBackend, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { repeats } from '../support/tiers.ts';
import { clock, type Machine, MACHINES } from './machines.ts';

const SEED = Number(process.env.STUNTRIG_SEED ?? 5);
const PROGRAMS = Number(process.env.STUNTRIG_TEST_PROGRAMS ?? repeats(6, 100));
const RUNS = 1500;

/** Each instruction is a step of its own, by way of a call that touches nothing. */
const pauses = defineBackend({ name: 'pauses', ops: { pause: {} } });

/** A search stops at a finding, so they are taken out of the ledger and made part of the outcome. */
function divertFindings(rig: Rig): string[] {
  const findings: string[] = [];
  (rig as any).state.ledger.record = (kind: string) => {
    if (kind !== 'leak') findings.push(kind);
  };
  return findings;
}

async function outcomesOf(
  machine: Machine,
  program: string[][],
  strategy: 'dpor' | 'exhaustive',
  faults: number,
) {
  const outcomes = new Set<string>();
  const scenario = async (rig: Rig) => {
    const findings = divertFindings(rig);
    const { api } = (await rig.use(pauses)) as any;
    const instructions = await rig.withoutFaults(() => machine(rig));
    const seen = program.map((): unknown[] => []);
    const run = async (names: string[], results: unknown[]) => {
      for (const [index, name] of names.entries()) {
        if (index > 0) await api.pause();
        try {
          results.push(await instructions[name]!());
        } catch (error) {
          results.push((error as any).code ?? (error as Error).name);
        }
      }
    };
    rig.onClose(() => outcomes.add(JSON.stringify([seen, [...new Set(findings)].toSorted()])));
    await rig.concurrently(
      Object.fromEntries(program.map((it, at) => [`actor${at}`, () => run(it, seen[at]!)])),
    );
  };
  // Only when timers race can a call take time.
  const timers = machine === clock ? ({ overtakes: 0 } as const) : ({ timers: 'last' } as const);
  const options = { strict: machine !== clock, sameTick: false, faults, ...timers };
  const { exhausted } = await check(scenario, { ...options, strategy, runs: RUNS });
  return { exhausted, outcomes: [...outcomes].toSorted() };
}

async function compare(machine: Machine, program: string[][], faults = 0): Promise<boolean> {
  const all = await outcomesOf(machine, program, 'exhaustive', faults);
  if (!all.exhausted) return false;
  expect(all.outcomes).not.toEqual([]);
  expect(await outcomesOf(machine, program, 'dpor', faults)).toEqual(all);
  return true;
}

async function namesOf(machine: Machine): Promise<string[]> {
  let names: string[] = [];
  await check(async (rig) => void (names = Object.keys(await machine(rig))), {
    runs: 1,
    faults: 0,
  });
  return names;
}

test.for(Object.entries(MACHINES))(
  'random programs on %s',
  { timeout: 600_000 },
  async ([, machine]) => {
    const instruction = fc.constantFrom(...(await namesOf(machine)));
    const programs = fc
      .array(fc.array(instruction, { minLength: 1, maxLength: 2 }), { minLength: 2, maxLength: 3 })
      .filter((actors) => actors.flat().length <= 3);
    const property = fc.asyncProperty(programs, fc.nat(1), async (it, faults) =>
      fc.pre(await compare(machine, it, faults)),
    );
    await fc.assert(property, { seed: SEED, numRuns: PROGRAMS });
  },
);

test.for<[string, keyof typeof MACHINES, string, number?]>([
  ['a read takes the notifications away', 'landed transfers', 'notifs | notifs'],
  ['a status sends a notification', 'landed transfers', 'first | second drain'],
  ['waits for quiet end in the order that they began', 'landed transfers', 'drain | drain'],
  ['a control reads what an event changes', 'transfer', 'inFlight | isLoaded'],
  ['an event ends a call, and so its use of a handle', 'a chip', 'run | finalize'],
  ['an event ends a call, which then reads the error', 'an idle child', 'request | clear'],
  ['either of two listeners could have started the port', 'ports', 'post hear | hear'],
  ['a fault is armed for later calls', 'faults and holds', 'ping | fail'],
  ['a fault is allowed for later calls', 'faults and holds', 'pong | allow', 1],
  ['a hold is set for later calls', 'faults and holds', 'ping | hold'],
  ['the records have the calls so far', 'faults and holds', 'ping | status'],
  ['the records are in the order of the calls', 'faults and holds', 'ping | pong | callsAtTheEnd'],
  [
    'a hold is looked at before or after its call',
    'a hold before a call',
    'reached | ping | release',
  ],
  ['a new handle needs one that is being freed', 'handles', 'view | free'],
  ['a release cancels the calls that have not had their turn', 'handles', 'use | use | cancel'],
  ['a number is passed before it is handed out', 'a free number', 'open | peek'],
  ['a number is handed out again', 'a number in use', 'peek | give | open'],
  ["a listener misses a handle's event", "a handle's events", 'use | ready'],
  ['a step comes before an event that another withdraws', "a handle's events", 'free | ready'],
  ['a released handle cannot be made to emit', "a handle's events", 'ready | free | close'],
  ["a listener misses a port's event", 'ports', 'hearClose | close'],
  ["a listener misses a device's error", 'webgpu', 'hear | slip'],
  ["a listener misses a child's exit", 'a spawned child', 'kill | hearClose hearExit'],
  ["a listener misses a child's close", 'a spawned child', 'kill | hearExit hearClose'],
  ['a send finds the channel closed', 'a forked child', 'disconnect | send'],
  ["a listener misses a send's error", 'an unreachable child', 'hearError | send'],
  ["a listener misses a disconnect's error", 'an unreachable child', 'hearError | disconnect'],
  ["a listener misses a kill's error", 'an unreachable child', 'hearError | kill'],
  ['a port is found empty', 'ports', 'take | post'],
  ['a listener references its port', 'ports', 'hear | hasRef'],
  ['random numbers come in one sequence', 'the rig', 'random | random'],
  ['a drop clears a weak reference', 'the rig', 'drop | deref'],
  ['only what is registered can be unregistered', 'the rig', 'register | unregister'],
  ['the first to load a module evaluates it', 'the rig', 'add load | load'],
  ['a timer limits how long a call takes', 'the clock', 'clear | time | clear'],
])('%s', async ([, name, actors, faults]) => {
  const program = actors.split(' | ').map((actor) => actor.split(' '));
  expect(await compare(MACHINES[name], program, faults)).toBe(true);
});

test('calls stay independent in a search that only counts them', async () => {
  const scenario = async (rig: Rig) => {
    const { api, calls } = rig.resource('conn');
    const work = async () => api.destroy(await api.create());
    await rig.concurrently({ a: work, b: work, c: work, d: work });
    expect(calls('destroy')).toHaveLength(4);
  };
  const result = await check(scenario, { strategy: 'dpor', faults: 0 });
  expect(result).toMatchObject({ exhausted: true, runs: 1 });
});
