import { describe, expect } from 'vitest';
import { type XferReq } from 'stuntrig';
import { pattern } from '../../backends/transfer/pair.ts';
import { refused, test } from './fixture.ts';

describe('misuse that would crash NIXL', () => {
  test('a forged request', ({ pair, rig }) => {
    const forged = 0xdead as XferReq;
    refused(rig, 'foreign-handle', () => pair.release(forged));
    refused(rig, 'foreign-handle', () => pair.status(forged));
    refused(rig, 'foreign-handle', () => pair.api.postXferReq(pair.a.agent, pair.b.agent as never));
  });

  test('status after release, and a second release', ({ pair, rig }) => {
    const req = pair.request();
    pair.run(req);
    refused(rig, 'use-after-release', () => pair.status(req));
    refused(rig, 'double-release', () => pair.release(req));
  });

  test("a release after the agent's destruction", ({ pair, rig }) => {
    const req = pair.request();
    refused(rig, 'parent-before-child', () => pair.api.destroyAgent(pair.a.agent));
    pair.release(req);
    pair.api.destroyAgent(pair.a.agent);
    refused(rig, 'use-after-release', () => pair.release(req));
  });

  test('a second destruction of an agent', ({ pair: { api, a }, rig }) => {
    api.destroyAgent(a.agent);
    refused(rig, 'double-release', () => api.destroyAgent(a.agent));
  });

  test('a request used with another agent', ({ pair, rig }) => {
    const req = pair.request();
    for (const op of ['postXferReq', 'getXferStatus', 'releaseXferReq'] as const) {
      refused(rig, 'foreign-handle', () => pair.api[op](pair.b.agent, req));
    }
    pair.run(req);
  });

  test('an old request after an invalidation and a reload', ({ pair, rig }) => {
    const req = pair.request();
    pair.api.invalidateRemoteMD(pair.a.agent, 'b');
    pair.reload();
    refused(rig, 'stale-handle', () => pair.api.postXferReq(pair.a.agent, req));
    pair.release(req);
  });

  test('one descriptor twice in a deregister list', ({ pair: { api, a }, rig }) => {
    refused(rig, 'double-release', () => api.deregisterMem(a.agent, [a.desc, a.desc]));
    api.deregisterMem(a.agent, [a.desc]);
  });

  test('deregistering memory that a request uses, but no other', ({ pair, rig }) => {
    const { api, a } = pair;
    const spare = api.registerMem(a.agent, [pattern()]);
    const req = pair.request();
    refused(rig, 'release-in-use', () => api.deregisterMem(a.agent, [a.desc]));
    api.deregisterMem(a.agent, spare);
    pair.run(req);
    api.deregisterMem(a.agent, [a.desc]);
  });

  test('destroying the agent whose transfer is in flight', ({ pair, transfer, rig }) => {
    transfer.holdTransfers();
    const req = pair.posted();
    refused(rig, 'parent-before-child', () => pair.api.destroyAgent(pair.a.agent));
    transfer.resumeTransfers();
    pair.finish(req);
    expect(pair.arrived).toBe(true);
  });
});
