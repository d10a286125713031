import { createRig, defineBackend, Misuse } from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { closeFailure, lineHere, swallow } from '../support/failures.ts';

interface Llm {
  loadModel(): Promise<object>;
  newContext(model: object): Promise<object>;
  decode(ctx: object): Promise<void>;
  freeCtx(ctx: object): Promise<void>;
  freeModel(model: object): void;
}

const llm = (ctx = {}, freeCtx = {}) =>
  defineBackend<Llm>({
    name: 'llm',
    handles: { model: {}, ctx: { parent: 'model', ...ctx } },
    ops: {
      loadModel: { opens: 'model' },
      newContext: { opens: 'ctx', uses: 0 },
      decode: { uses: { ctx: 0 } },
      freeCtx: { closes: 0, ...freeCtx },
      freeModel: { closes: 0, sync: true },
    },
  });

async function withContext(backend = llm()) {
  const rig = createRig();
  const { api, hold } = await rig.use(backend);
  const model = await api.loadModel();
  return { rig, api, hold, model, ctx: await api.newContext(model) };
}

describe('each finding is recorded though the error is swallowed, with the line', () => {
  test('leak', async () => {
    const rig = createRig();
    await rig.resource('conn').api.create();
    const line = lineHere(-1);
    const failure = await closeFailure(rig);
    expect(failure.kinds).toEqual(['leak']);
    expect(failure.message).toMatch(/^leak: conn#1 was never released/);
    expect(failure.message).toContain(line);
    expect(failure.stack).not.toContain('harness');
  });

  test('double release', async () => {
    const rig = createRig();
    const { api } = rig.resource('conn');
    const conn = await api.create();
    await api.destroy(conn);
    await swallow(api.destroy(conn));
    const [first, second] = [lineHere(-2), lineHere(-1)];
    const failure = await closeFailure(rig);
    expect(failure.kinds).toEqual(['double-release']);
    expect(failure.message).toMatch(new RegExp(`freed .*${first}.*\\n.*again .*${second}`));
  });

  test('a second release while the first is pending', async () => {
    const rig = createRig();
    const { api } = rig.resource('conn');
    const conn = await api.create();
    const held = rig.resource('conn').hold('destroy');
    const first = api.destroy(conn);
    await expect(api.destroy(conn)).rejects.toThrow(Misuse);
    held.resume();
    await first;
    expect((await closeFailure(rig)).message).toContain('while its first release was pending');
  });

  test('use after release', async () => {
    const { rig, api, model, ctx } = await withContext();
    await api.freeCtx(ctx);
    await swallow(api.decode(ctx));
    const line = lineHere(-1);
    api.freeModel(model);
    const failure = await closeFailure(rig);
    expect(failure.kinds).toEqual(['use-after-release']);
    expect(failure.message).toMatch(new RegExp(`used .*${line}`));
  });

  test('release in use, with none of its consequences', async () => {
    const { rig, api, model, ctx } = await withContext();
    const decoding = api.decode(ctx);
    const line = lineHere(-1);
    await swallow(api.freeCtx(ctx));
    await decoding;
    expect(() => api.freeModel(model)).toThrow(Misuse);
    const failure = await closeFailure(rig);
    expect(failure.kinds).toEqual(['release-in-use']);
    expect(failure.message).toContain('ctx#1 was freed while decode was using it');
    expect(failure.message).toMatch(new RegExp(`in use .*${line}`));
  });

  test('parent before child', async () => {
    const { rig, api, model, ctx } = await withContext();
    expect(() => api.freeModel(model)).toThrow('model#1 was freed before its ctx#1');
    await api.freeCtx(ctx);
    expect((await closeFailure(rig)).kinds).toEqual(['parent-before-child']);
  });

  test.each([[0xdead], [undefined], [null], ['conn#1'], [{ kind: 'conn', id: 1 }]])(
    'foreign handle %j',
    async (forged: any) => {
      const rig = createRig();
      const { api } = rig.resource('conn');
      const conn = await api.create();
      await swallow(api.destroy(forged));
      await api.destroy(conn);
      expect((await closeFailure(rig)).kinds).toEqual(['foreign-handle']);
    },
  );

  test("another kind's or another rig's handle is foreign", async () => {
    const [mine, theirs] = [await withContext(), await withContext()];
    await expect(mine.api.decode(mine.model)).rejects.toThrow('needs a ctx, but was given model#1');
    await expect(mine.api.decode(theirs.ctx)).rejects.toThrow('foreign-handle');
  });
});

test('a child that closes with its parent is released by it, unless it is in use', async () => {
  const { rig, api, model, ctx } = await withContext(llm({ closesWithParent: true }));
  const decoding = api.decode(ctx);
  expect(() => api.freeModel(model)).toThrow('while decode was using its ctx#1');
  await decoding;
  api.freeModel(model);
  await expect(api.decode(ctx)).rejects.toThrow('use-after-release');
  expect((await closeFailure(rig)).kinds).toEqual(['release-in-use', 'use-after-release']);
});

test('an idempotent release may be repeated', async () => {
  const { rig, api, model, ctx } = await withContext(llm({}, { idempotent: true }));
  await Promise.all([api.freeCtx(ctx), api.freeCtx(ctx)]);
  await api.freeCtx(ctx);
  api.freeModel(model);
  await expect(rig.close()).resolves.toBeUndefined();
});

test('forwarded misuse is recorded and takes effect', async () => {
  const { rig, api, model, ctx } = await withContext(llm({}, { forwards: ['release-in-use'] }));
  await Promise.all([api.decode(ctx), api.freeCtx(ctx)]);
  api.freeModel(model);
  expect((await closeFailure(rig)).kinds).toEqual(['release-in-use']);
});

test('a handle must outlive those that depend on it', async () => {
  const rig = createRig();
  const { api } = await rig.use(
    defineBackend<{ pin(): object; send(on: object[]): object; free(it: object): void }>({
      name: 'dma',
      handles: { pin: {}, send: {} },
      ops: {
        pin: { opens: 'pin', sync: true },
        send: { opens: 'send', sync: true, uses: (on) => on, dependsOn: ({ args }) => args[0] },
        free: { closes: 0, sync: true },
      },
    }),
  );
  const pins = [api.pin(), api.pin()];
  const send = api.send(pins);
  expect(() => api.free(pins[1])).toThrow('pin#2 was freed before send#1, which needs it');
  for (const handle of [send, ...pins]) api.free(handle);
  expect((await closeFailure(rig)).kinds).toEqual(['parent-before-child']);
});

test('a guard refuses or forwards, from state that it keeps itself', async () => {
  const reached: number[] = [];
  const rig = createRig();
  const { api } = await rig.use(
    defineBackend({
      name: 'tape',
      state: () => ({ at: 0 }),
      fake: () => ({ seek: (to: number) => void reached.push(to) }),
      ops: {
        seek: {
          sync: true,
          guard: ({ state, args: [to] }) =>
            to > state.at ? undefined : { kind: 'rewind', message: `to ${to}`, forward: to > 0 },
          observe: ({ state, args: [to] }) => void (state.at = to),
        },
      },
    }),
  );
  api.seek(5);
  api.seek(3);
  expect(() => api.seek(0)).toThrow('rewind: to 0');
  expect(reached).toEqual([5, 3]);
  expect((await closeFailure(rig)).message).toMatch(/rewind: to 3[^]*rewind: to 0/);
});

describe('ledger.expect', () => {
  async function leaking(leaks: number) {
    const rig = createRig();
    rig.ledger.expect('leak');
    for (let made = 0; made < leaks; made++) await rig.resource('conn').api.create();
    return rig;
  }

  test('accepts one finding', async () => {
    await expect((await leaking(1)).close()).resolves.toBeUndefined();
  });

  test('does not accept two', async () => {
    expect((await closeFailure(await leaking(2))).kinds).toEqual(['leak']);
  });

  test('fails if none occurs', async () => {
    expect((await closeFailure(await leaking(0))).kinds).toEqual(['unfired']);
  });

  test('accepts a finding made before it', async () => {
    const rig = createRig();
    await swallow(rig.resource('conn').api.use(7 as any));
    rig.ledger.expect('foreign-handle');
    await expect(rig.close()).resolves.toBeUndefined();
  });
});

test('many leaks from one line make one paragraph, and labels stay text', async () => {
  const rig = createRig();
  for (let made = 0; made < 500; made++) await rig.resource('a\u001B[2J\nb').api.create();
  const { message } = await closeFailure(rig);
  expect(message).toContain(String.raw`(and 499 more like it)`);
  expect(message).not.toContain('\u001B');
  expect(message.split('\n').length).toBeLessThan(20);
});

test('differing leaks from one line do not hide a leak from another', async () => {
  const rig = createRig();
  for (const kind of ['a', 'b', 'c', 'd', 'e']) await rig.resource(kind).api.create();
  await rig.resource('staging').api.create();
  const { message } = await closeFailure(rig);
  expect(message).toContain('leak: staging#1');
  expect(message).toContain('And 2 more findings.');
});
