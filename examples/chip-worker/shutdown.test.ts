/** The lost shutdown. The sticky word and the lease each prevent it, so each is tested alone. */
import { check, replay, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import * as host from './host.ts';
import { commandMeetsShutdown, registerMeetsClose, unregisterMeetsClose } from './scenarios.ts';

/** The request, the child's answer, and the requester's return to idle. */
const ERASERS = ['CONTROL_REQUEST', 'CONTROL_DONE', 'IDLE'];
const timeout = 240_000;

test(
  'without the sticky word, a search finds each store that loses it',
  { timeout },
  async ({ rig }) => {
    rig.fakeOnly('a search needs the fake');
    let erasedBy: string | undefined;
    const scenario = (run: Rig) =>
      commandMeetsShutdown(host, run, { stickyShutdown: false, onEnd: (it) => (erasedBy = it) });

    const found = new Map<string | undefined, string>();
    for (let seed = 1; seed <= 200 && found.size < ERASERS.length; seed++) {
      const { failure } = await check(scenario, {
        seed,
        runs: 200,
        strategy: 'random',
        shrink: false,
      });
      expect(failure?.kinds).toEqual(['deadlock']);
      expect(failure!.steps).toBeLessThanOrEqual(22);
      await replay(scenario, failure!.token);
      found.set(erasedBy, failure!.report);
    }
    expect(new Set(found.keys())).toEqual(new Set(ERASERS));
    for (const report of found.values()) expect(report).toMatch(/stuck: shutdown .* waitExit/);
    expect(found.get('CONTROL_DONE')).toContain('stores CONTROL_DONE over SHUTDOWN');
  },
);

test(
  'with the sticky word and no lease, a complete search passes',
  { timeout },
  async ({ explore }) => {
    const erasers = new Set<string | undefined>();
    const { exhausted } = await explore(
      (rig) => commandMeetsShutdown(host, rig, { onEnd: (it) => erasers.add(it) }),
      { strategy: 'dpor', runs: 20_000 },
    );
    expect(exhausted).toBe(true);
    expect(erasers).toEqual(new Set([undefined, ...ERASERS]));
  },
);

// The lease is a plain variable, which `dpor` cannot see.
test(
  'with the lease and no sticky word, a complete search passes',
  { timeout },
  async ({ explore }) => {
    const scenario = (rig: Rig) => registerMeetsClose('child')(host, rig);
    const { exhausted } = await explore(scenario, {
      strategy: 'exhaustive',
      sameTick: false,
      runs: 20_000,
    });
    expect(exhausted).toBe(true);
  },
);

test('the lease covers unregister too', { timeout }, ({ explore }) =>
  explore((rig) => unregisterMeetsClose('child')(host, rig), { runs: 500 }),
);

test.for([
  { stickyShutdown: false, exit: undefined },
  { stickyShutdown: true, exit: { code: 0, signal: null } },
])(
  'a shutdown during a held command, with stickyShutdown: $stickyShutdown',
  async ({ stickyShutdown, exit }, { rig, chips }) => {
    const { api } = chips;
    const [device = 0] = chips.devices;
    const child = await api.spawnChild(device, { stickyShutdown });
    const mailbox = new host.Mailbox(api, child);
    await mailbox.ready();

    const inCommand = chips.holdChild(child, 'execute');
    // The requester's last store would hide what the child's did.
    const beforeIdle = chips.hold('storeState', { where: (_, state) => state === 'IDLE' });
    const command = mailbox.send({ op: 'malloc', sizeBytes: 16 });
    await inCommand.reached;
    await mailbox.terminate();
    expect(await api.loadState(child)).toBe('SHUTDOWN');
    inCommand.resume();
    await beforeIdle.reached;
    await rig.idle();

    expect(await api.loadState(child)).toBe('CONTROL_DONE');
    expect(await api.pollExit(child)).toEqual(exit);
    beforeIdle.resume();
    await command;
    await api.kill(child);
    await mailbox.release();
  },
);
