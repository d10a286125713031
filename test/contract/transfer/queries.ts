/** Plugins, connections, partial metadata, a post's notification, and telemetry. */
import { describe, expect } from 'vitest';
import { openAgent, part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { errorOf, fails, isOlderNixl, refused, test } from './fixture.ts';

describe('plugins', () => {
  test.skipIf(isOlderNixl())('each has defaults and types of memory', ({ pair: { api, a } }) => {
    expect(api.getAvailPlugins(a.agent)).toEqual(expect.arrayContaining(['UCX', 'POSIX']));
    expect(api.getPluginParams(a.agent, 'UCX')).toEqual({
      params: { ucx_devices: '', num_workers: '1', ucx_error_handling_mode: 'peer' },
      memTypes: ['DRAM', 'VRAM'],
    });
    expect(api.getPluginParams(a.agent, 'POSIX')).toEqual({
      params: {
        use_aio: 'false',
        use_uring: 'false',
        use_posix_aio: 'false',
        ios_pool_size: '65536',
        kernel_queue_size: '256',
      },
      memTypes: ['DRAM', 'FILE'],
    });
    expect(errorOf(() => api.getPluginParams(a.agent, 'NONE'))).toBe('NOT_FOUND, backend');
  });

  test('a backend gives back its parameters, after a restart too', ({
    pair: { api, a },
    transfer,
  }) => {
    expect(api.getBackendParams(a.agent, 'UCX')).toEqual({
      params: {},
      memTypes: ['DRAM', 'VRAM'],
    });
    fails(() => api.getBackendParams(a.agent, 'POSIX'));
    api.createBackend(a.agent, 'POSIX', { ios_pool_size: '1024' });
    transfer.restartAgent(a.agent);
    const { params, memTypes } = api.getBackendParams(a.agent, 'POSIX');
    expect([params, memTypes.toSorted()]).toEqual([{ ios_pool_size: '1024' }, ['DRAM', 'FILE']]);
  });
});

describe('peers', () => {
  test('a connection needs a loaded peer', ({ pair: { api, a, b } }) => {
    api.makeConnection(a.agent, 'b');
    fails(() => api.makeConnection(b.agent, 'a'));
    fails(() => api.makeConnection(a.agent, 'a'));
  });

  test('partial metadata adds its ranges to a peer that is known', ({ pair: { api, a, b } }) => {
    const [more] = api.registerMem(a.agent, [new Uint8Array(8)]);
    const partial = api.getLocalPartialMD(a.agent, [more]);
    fails(() => api.loadRemoteMD(b.agent, partial));
    expect(api.loadRemoteMD(b.agent, api.getLocalPartialMD(a.agent, []))).toBe('a');
    const known = () => [more, a.desc].map((it) => api.checkRemoteMD(b.agent, 'a', [it]));
    expect(known()).toEqual([false, false]);
    api.loadRemoteMD(b.agent, partial);
    expect(known()).toEqual([true, false]);
    fails(() => api.getLocalPartialMD(a.agent, [part(more, 0, 4)]));
  });

  test('or introduces the peer, if asked to', ({ pair }) => {
    const { api, a, b } = pair;
    const other = openAgent(api, 'MemSection');
    const bytes = new Uint8Array(SIZE);
    const [far] = api.registerMem(other, [bytes, b.bytes]);
    api.loadRemoteMD(a.agent, api.getLocalPartialMD(other, [far], { includeConnInfo: true }));
    pair.run(api.createXferReq(a.agent, 'write', [a.desc], [far], 'MemSection'));
    expect([bytes, api.checkRemoteMD(a.agent, 'MemSection', [b.desc])]).toEqual([pattern(), false]);
    api.destroyAgent(other);
  });

  test("a post's notification replaces the request's, even when it is lost", ({
    pair,
    transfer,
  }) => {
    const req = pair.request('made');
    const post = (notif?: string) => {
      pair.api.postXferReq(pair.a.agent, req, { notif });
      pair.wait(req);
      return pair.notifs();
    };
    expect([post('posted'), post()]).toEqual([['a: posted'], ['a: posted']]);
    transfer.fail('postXferReq', { fault: 'notifLost' });
    expect([post('lost'), post()]).toEqual([[], ['a: lost']]);
    pair.release(req);
  });
});

describe.skipIf(isOlderNixl())('telemetry', () => {
  test('is not found if the peer was invalidated before the end was seen', async ({
    pair,
    rig,
  }) => {
    const { api, a, b } = pair;
    const agent = api.createAgent('watched', { telemetry: true });
    api.createBackend(agent, 'UCX');
    api.registerMem(agent, [a.bytes]);
    api.loadRemoteMD(agent, api.getLocalMD(b.agent));
    const req = api.createXferReq(agent, 'read', [a.desc], [b.desc], 'b');
    api.postXferReq(agent, req);
    await rig.idle();
    api.invalidateRemoteMD(agent, 'b');
    expect(errorOf(() => api.getXferStatus(agent, req))).toMatch(/^NOT_FOUND/);
    expect(errorOf(() => api.getXferTelemetry(agent, req))).toMatch(/^NOT_FOUND/);
    api.releaseXferReq(agent, req);
    api.destroyAgent(agent);
  });

  test('is for a transfer that is done, on an agent that asked for it', ({
    pair,
    rig,
    transfer,
  }) => {
    const { api, a, b } = pair;
    const plain = pair.request();
    expect(errorOf(() => api.getXferTelemetry(a.agent, plain))).toBe('NO_TELEMETRY, unknown');
    expect(api.queryXferBackend(a.agent, plain)).toBe('UCX');
    pair.release(plain);

    const agent = api.createAgent('watched', { telemetry: true });
    api.createBackend(agent, 'UCX');
    api.registerMem(agent, [a.bytes]);
    api.loadRemoteMD(agent, api.getLocalMD(b.agent));
    const blocks = (desc: typeof a.desc) => [0, 8, 16, 24].map((at) => part(desc, at, 8));
    const near = api.prepXferDlist(agent, '', blocks(a.desc));
    const far = api.prepXferDlist(agent, 'b', blocks(b.desc));
    const counts = [
      api.createXferReq(agent, 'write', blocks(a.desc), blocks(b.desc), 'b'),
      api.makeXferReq(agent, 'write', near, [0, 1, 2, 3], far, [0, 1, 2, 3]),
      api.makeXferReq(agent, 'write', near, [0, 1, 3, 2], far, [0, 1, 2, 3]),
    ].map((req) => {
      expect(errorOf(() => api.getXferTelemetry(agent, req))).toBe('NOT_POSTED, backend');
      transfer.holdTransfers();
      api.postXferReq(agent, req);
      refused(rig, 'telemetry-in-flight', () => api.getXferTelemetry(agent, req));
      transfer.resumeTransfers();
      while (api.getXferStatus(agent, req) === 'in-progress');
      const { totalBytes, descCount, postDurationUs, xferDurationUs } = api.getXferTelemetry(
        agent,
        req,
      );
      expect(xferDurationUs).toBeGreaterThan(0);
      expect(xferDurationUs).toBeGreaterThanOrEqual(postDurationUs);
      api.releaseXferReq(agent, req);
      return [totalBytes, descCount];
    });
    expect(counts).toEqual([
      [32, 4],
      [32, 1],
      [32, 3],
    ]);
    for (const dlist of [near, far]) api.releasedDlistH(agent, dlist);
    api.destroyAgent(agent);
  });
});
