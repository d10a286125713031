/** `allow`, `strict`, `faultSet` and `rig.withoutFaults`. */
import { type Allowance, check, createRig, defineBackend, Misuse, type Rig } from 'stuntrig';
import { expect, marks, test } from 'stuntrig/vitest';
import { stuntrig } from 'stuntrig/vitest/config';
import { afterEach, describe, vi } from 'vitest';
import { failureOf, passes, withRival } from '../explore/support.ts';
import { closeFailure, swallow } from '../support/failures.ts';

afterEach(() => void vi.unstubAllEnvs());

/** Its fake lists each call that reaches it with a closed port. */
const ports = defineBackend({
  name: 'ports',
  handles: { port: {}, view: { parent: 'port' } },
  ops: {
    open: { opens: 'port', sync: true },
    view: { opens: 'view', uses: 0, sync: true },
    read: { uses: 0 },
    write: { uses: 0 },
    close: { closes: 0 },
    reset: {
      closes: 0,
      guard: ({ args }) => ({ kind: args[1], message: 'a reset is rude' }),
    },
  },
  fake() {
    const stale: string[] = [];
    const use = (op: string, closes: boolean) => async (port: any, _kind?: any) => {
      if (!port.isOpen) stale.push(op);
      if (closes) port.isOpen = false;
    };
    return {
      stale,
      open: () => ({ isOpen: true }),
      view: (_port: object) => ({ isOpen: true }),
      read: use('read', false),
      write: use('write', false),
      close: use('close', true),
      reset: use('reset', true),
    };
  },
});

async function allowing(...allow: Allowance[]) {
  const rig = createRig({ allow });
  const verdict = () => rig.close().catch((error: Error) => error.message.match(/^[a-z-]+: .*/gm));
  return { rig, verdict, ...(await rig.use(ports)) };
}

describe('allow', () => {
  test.for<[Omit<Allowance, 'kind'>, string[]]>([
    [{ handle: 'port' }, ['view#1']],
    [{ handle: 'port#2' }, ['port#1', 'view#1']],
    [{ op: 'view' }, ['port#1', 'port#2']],
    [{ handle: 'port', op: 'view' }, ['port#1', 'port#2', 'view#1']],
  ])('%j leaves the leaks of %j', async ([where, left]) => {
    const { rig, api } = await allowing({ kind: 'leak', ...where });
    api.open();
    api.view(api.open());
    const { message } = await closeFailure(rig);
    expect(message.match(/\S+(?= was never released)/g)).toEqual(left);
  });

  test('a close that cancels a read goes through, in every order, after the read', () =>
    passes(
      async (rig) => {
        const { api } = await rig.use(ports);
        const port = api.open();
        await Promise.all([api.read(port), api.close(port)]);
        expect([port.isOpen, api.stale]).toEqual([false, []]);
      },
      { strategy: 'exhaustive', allow: [{ kind: 'release-in-use', op: 'read' }] },
    ));

  test('a held call never reaches the library with the freed handle', async () => {
    const { api, hold, verdict } = await allowing({ kind: 'release-in-use', op: 'close' });
    const port = api.open();
    const held = hold('read');
    const reading = api.read(port);
    await api.close(port);
    held.resume();
    await expect(reading).rejects.toThrow('freed before read could take effect');
    expect([api.stale, await verdict()]).toEqual([[], undefined]);
  });

  test('an allowed user does not hide another', async () => {
    const { api, verdict } = await allowing({ kind: 'release-in-use', op: 'read' });
    const port = api.open();
    await Promise.allSettled([api.read(port), api.write(port), api.close(port)]);
    expect(await verdict()).toEqual(['release-in-use: port#1 was freed while write was using it']);
  });

  test('stale and forged handles still do not reach the library', async () => {
    const kinds = ['double-release', 'use-after-release', 'foreign-handle'];
    const { api, verdict } = await allowing(...kinds.map((kind) => ({ kind })));
    const port = api.open();
    await api.close(port);
    await api.close(port);
    await expect(api.read(port)).rejects.toThrow(Misuse);
    await expect(api.read({})).rejects.toThrow(Misuse);
    expect([api.stale, await verdict()]).toEqual([[], undefined]);
  });

  test("a guard's objection lets the call go on, or else excuses no leak", async () => {
    const { api, verdict } = await allowing(
      { kind: 'rude', handle: 'port', op: 'reset' },
      { kind: 'stale-handle' },
    );
    await api.reset(api.open(), 'rude');
    await swallow(api.reset(api.open(), 'stale-handle'));
    expect(await verdict()).toEqual([expect.stringMatching(/^leak: port#2/)]);
  });

  test('a refusal that cuts the scenario short is no pass', async () => {
    const scenario = async (rig: Rig) => {
      const { api } = await rig.use(ports);
      api.open();
      await withRival(rig, () => api.read({}));
    };
    const { kinds } = await failureOf(scenario, { allow: [{ kind: 'foreign-handle' }] });
    expect(kinds).toEqual(['assertion', 'leak']);
  });

  test.for([
    ['leaks', 'Did you mean "leak"?'],
    ['unfired', 'a verdict on the test itself'],
    ['assertion', 'mayReject'],
  ])('the kind %s is refused', ([kind, message]) => {
    expect(() => createRig({ allow: [{ kind: kind! }] })).toThrow(message);
  });

  test(
    'marks give it to the fixtures',
    marks({ allow: [{ kind: 'leak' }] }),
    async ({ rig, explore }) => {
      await rig.resource('conn').api.create();
      await expect(rig.close()).resolves.toBeUndefined();
      await explore((run) => swallow(run.resource('conn').api.create()), { runs: 5 });
    },
  );
});

describe('strict', () => {
  const probe = defineBackend({ name: 'probe', ops: {}, fake: ({ strict }) => ({ strict }) });
  const isStrict = async (rig: Rig) => (await rig.use(probe)).api.strict;

  test('comes from the option, or else from the variable', async () => {
    vi.stubEnv('STUNTRIG_STRICT', '');
    expect(await isStrict(createRig())).toBe(false);
    vi.stubEnv('STUNTRIG_STRICT', '1');
    expect(await isStrict(createRig())).toBe(true);
    expect(await isStrict(createRig({ strict: false }))).toBe(false);
    await passes((rig) => withRival(rig, async () => expect(await isStrict(rig)).toBe(true)));
  });

  test('comes from the plugin', () => {
    vi.stubEnv('STUNTRIG_STRICT', '');
    const config = (stuntrig({ strict: true }) as any).config({}, { mode: 'test' });
    expect(config.test.env).toMatchObject({ STUNTRIG_STRICT: 'true' });
  });

  test('comes from marks', marks({ strict: true }), async ({ rig, explore }) => {
    expect(await isStrict(rig)).toBe(true);
    const scenario = (run: Rig) =>
      withRival(run, async () => expect(await isStrict(run)).toBe(true));
    await explore(scenario, { runs: 5 });
  });
});

describe('the faults of a search', () => {
  /** The faults that any run met. */
  async function faultsOf(scenario: (rig: Rig) => Promise<unknown>, faultSet?: 'all') {
    const seen = new Set<string>();
    const { exhausted } = await check(
      async (rig) => {
        await scenario(rig);
        const { calls } = rig.resource('conn');
        for (const { op, fault } of calls()) if (fault) seen.add(`${op}:${fault}`);
      },
      { strategy: 'exhaustive', allow: [{ kind: 'leak' }], ...(faultSet && { faultSet }) },
    );
    expect(exhausted).toBe(true);
    return [...seen].toSorted();
  }
  const destroy = async (rig: Rig) => {
    const { api } = rig.resource('conn');
    await swallow(api.destroy(await rig.withoutFaults(api.create)));
  };

  test('spare the set-up, and come back after it', async () => {
    expect(await faultsOf(destroy)).toEqual(['destroy:failed']);
  });

  test('include the opt-in ones with `all`, unless mayFail says otherwise', async () => {
    expect(await faultsOf(destroy, 'all')).toEqual(['destroy:failed', 'destroy:refused']);
    const narrowed = (rig: Rig) => (rig.resource('conn').mayFail('destroy'), destroy(rig));
    expect(await faultsOf(narrowed, 'all')).toEqual(['destroy:failed']);
  });

  test('end at withoutFaults if they last, and come back when its work throws', async () => {
    const faults = await faultsOf(async (rig) => {
      const { api } = rig.resource('conn');
      await swallow(api.create());
      const conn = await rig.withoutFaults(api.create);
      await swallow(rig.withoutFaults(() => Promise.reject(new Error('no'))));
      await swallow(api.destroy(conn));
    });
    expect(faults).toEqual(['create:failed', 'destroy:failed']);
  });
});
