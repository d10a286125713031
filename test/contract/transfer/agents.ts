import { describe, expect } from 'vitest';
import { openAgent, openParty, part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { fails, MIB, test } from './fixture.ts';

describe('agents', () => {
  test('an empty name is an error', ({ transfer: { api } }) => {
    fails(() => api.createAgent(''));
  });

  test('an unknown or duplicate backend is an error', ({ pair: { api, a } }) => {
    fails(() => api.createBackend(a.agent, 'NO_SUCH_PLUGIN'));
    fails(() => api.createBackend(a.agent, 'UCX'));
  });

  test('two agents may have one name, but cannot load each other', ({ pair: { api, a } }) => {
    const twin = openAgent(api, 'a');
    expect(twin).not.toBe(a.agent);
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(twin)));
    api.destroyAgent(twin);
  });

  test('an agent with no backend can do nothing', ({ pair: { api, b } }) => {
    const bare = api.createAgent('bare');
    fails(() => api.registerMem(bare, [pattern()]));
    fails(() => api.getLocalMD(bare));
    fails(() => api.loadRemoteMD(bare, api.getLocalMD(b.agent)));
    fails(() => api.genNotif(bare, 'bare', 'x'));
    fails(() => api.getNotifs(bare));
    api.destroyAgent(bare);
  });

  test('a name may be any Unicode text', ({ pair: { api, a } }) => {
    const peer = openAgent(api, 'nœud 🚀');
    expect(api.loadRemoteMD(a.agent, api.getLocalMD(peer))).toBe('nœud 🚀');
    api.destroyAgent(peer);
  });
});

describe('memory', () => {
  test('registrations are counted', ({ pair: { api, a } }) => {
    expect(api.registerMem(a.agent, [a.bytes])).toEqual([a.desc]);
    api.deregisterMem(a.agent, [a.desc]);
    api.deregisterMem(a.agent, [a.desc]);
    fails(() => api.deregisterMem(a.agent, [a.desc]));
  });

  test('registering an empty list is an error', ({ pair: { api, a } }) => {
    fails(() => api.registerMem(a.agent, []));
  });

  test('deregistering a subrange is an error', ({ pair: { api, a } }) => {
    fails(() => api.deregisterMem(a.agent, [part(a.desc, 0, 16)]));
  });

  test('a list with one unknown range deregisters nothing', ({ pair }) => {
    const { api, a } = pair;
    fails(() => api.deregisterMem(a.agent, [a.desc, part(a.desc, 0, 16)]));
    pair.run(pair.request());
    expect(pair.arrived).toBe(true);
  });

  test('views of one buffer have the addresses of their bytes', ({ pair: { api, a } }) => {
    const [view] = api.registerMem(a.agent, [a.bytes.subarray(100, 164)]);
    expect(view).toEqual(part(a.desc, 100, 64));
  });

  test('a request on a detached buffer fails', ({ pair }) => {
    const req = pair.request();
    structuredClone(pair.a.bytes.buffer, { transfer: [pair.a.bytes.buffer as ArrayBuffer] });
    expect(() => pair.run(req)).toThrow(expect.objectContaining({ code: 'detached' }));
    pair.release(req);
    expect(pair.untouched).toBe(true);
  });
});

describe('metadata', () => {
  test("garbage and the agent's own are errors, and a repeat is not", ({ pair: { api, a, b } }) => {
    fails(() => api.loadRemoteMD(a.agent, pattern(64)));
    fails(() => api.loadRemoteMD(a.agent, new Uint8Array(0)));
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(a.agent)));
    expect(api.loadRemoteMD(a.agent, api.getLocalMD(b.agent))).toBe('b');
  });

  test('truncated or altered metadata is an error', ({ pair: { api, a, b } }) => {
    const metadata = api.getLocalMD(b.agent);
    const at = metadata.length - 12;
    fails(() => api.loadRemoteMD(a.agent, metadata.subarray(0, -8)));
    fails(() => api.loadRemoteMD(a.agent, metadata.with(at, metadata[at]! ^ 1)));
  });

  test('loading again adds ranges, and never removes them', ({ pair }) => {
    const { api, a, b } = pair;
    const [added] = api.registerMem(b.agent, [new Uint8Array(64)]);
    api.deregisterMem(b.agent, [b.desc]);
    expect(api.checkRemoteMD(a.agent, 'b', [added])).toBe(false);
    pair.reload();
    expect(api.checkRemoteMD(a.agent, 'b', [added])).toBe(true);
    expect(api.checkRemoteMD(a.agent, 'b', [b.desc])).toBe(true);
  });

  test('old metadata reaches memory that the peer has deregistered', ({ pair }) => {
    pair.api.deregisterMem(pair.b.agent, [pair.b.desc]);
    pair.run(pair.request());
    expect(pair.arrived).toBe(true);
  });

  test('a successor of the same name loads only after an invalidation', ({ pair }) => {
    const { api, a, b } = pair;
    api.destroyAgent(b.agent);
    const next = openParty(api, 'b', new Uint8Array(SIZE));
    fails(() => api.loadRemoteMD(a.agent, api.getLocalMD(next.agent)));
    api.invalidateRemoteMD(a.agent, 'b');
    api.loadRemoteMD(a.agent, api.getLocalMD(next.agent));
    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [next.desc], 'b'));
    expect(next.bytes).toEqual(a.bytes);
    api.destroyAgent(next.agent);
  });

  test("a destroyed agent's metadata does not load", ({ pair: { api, a } }) => {
    const gone = openAgent(api, 'gone');
    const metadata = api.getLocalMD(gone);
    api.destroyAgent(gone);
    fails(() => api.loadRemoteMD(a.agent, metadata));
    expect(api.checkRemoteMD(a.agent, 'gone')).toBe(false);
  });

  test('only a loaded peer can be invalidated', ({ pair: { api, a } }) => {
    fails(() => api.invalidateRemoteMD(a.agent, 'a'));
    expect(api.checkRemoteMD(a.agent, 'b')).toBe(true);
    api.invalidateRemoteMD(a.agent, 'b');
    expect(api.checkRemoteMD(a.agent, 'b')).toBe(false);
    fails(() => api.invalidateRemoteMD(a.agent, 'b'));
  });
});

describe('notifications', () => {
  test('they arrive once, in order, by sender', ({ pair }) => {
    const { api, a, b } = pair;
    api.genNotif(a.agent, 'b', 'one');
    api.genNotif(b.agent, 'b', 'own');
    api.genNotif(a.agent, 'b', '');
    expect(pair.notifs()).toEqual(['a: one', 'a: ', 'b: own']);
    expect(pair.notifs()).toEqual([]);
  });

  test('a message is any bytes, copied when it is sent', ({ pair: { api, a, b } }) => {
    const message = pattern(MIB).fill(0, 10, 20);
    const sent = Buffer.from(message);
    api.genNotif(a.agent, 'b', message);
    message.fill(1);
    expect(
      api
        .getNotifs(b.agent)
        .get('a')
        ?.map((it) => sent.equals(it)),
    ).toEqual([true]);
  });

  test('notifying an unloaded or destroyed peer is an error', ({ pair: { api, a, b } }) => {
    fails(() => api.genNotif(b.agent, 'a', 'x'));
    api.genNotif(a.agent, 'b', 'x');
    api.destroyAgent(b.agent);
    fails(() => api.genNotif(a.agent, 'b', 'x'));
  });
});
