/** FILE memory, over the POSIX plugin. */
import { closeSync, openSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { createRig, transferBackend } from 'stuntrig';
import { Store } from '../../backends/transfer/store.ts';
import { part, pattern, SIZE } from '../../backends/transfer/pair.ts';
import { errorOf, fails, isOlderNixl, refused, test as base } from './fixture.ts';

const test = base.extend<{ store: Store }>({
  store: async ({ transfer }, use) => {
    const store = new Store(transfer.api);
    await use(store);
    store.close();
  },
});

describe('files', () => {
  test('bytes go to an offset, and come back', ({ store }) => {
    const req = store.request('write', 8, 64);
    expect(store.api.queryXferBackend(store.agent, req)).toBe('POSIX');
    expect(store.api.postXferReq(store.agent, req)).toBe('in-progress');
    store.finish(req);
    expect([...readFileSync(store.path)]).toEqual([...new Uint8Array(8), ...pattern(64)]);
    store.run(store.request('read', 6, 4));
    expect([...store.bytes.subarray(0, 5)]).toEqual([0, 0, 1, 2, 5]);
  });

  test('a registration bounds the offsets, unless it has no length', ({ store }) => {
    const { api, agent, file } = store;
    fails(() => store.request('write', SIZE, 1));
    api.deregisterMem(agent, [file]);
    api.registerMem(agent, [{ ...file, len: 0 }]);
    store.run(store.request('write', 2 * SIZE, 1));
    expect(statSync(store.path).size).toBe(2 * SIZE + 1);
    api.deregisterMem(agent, [{ ...file, len: 0 }]);
  });

  test.skipIf(isOlderNixl())(
    'a read past the end, or a write to a read-only file, fails',
    ({ store }) => {
      store.run(store.request('write', 0, 8));
      const short = store.request('read', 4, 8);
      expect(errorOf(() => store.run(short))).toBe('BACKEND, backend');
      store.api.releaseXferReq(store.agent, short);

      const readOnly = { ...store.file, devId: openSync(store.path, 'r') };
      store.api.registerMem(store.agent, [readOnly]);
      const req = store.request('write', 0, 8, readOnly);
      expect(errorOf(() => store.run(req))).toBe('BACKEND, backend');
      store.api.releaseXferReq(store.agent, req);
      store.api.deregisterMem(store.agent, [readOnly]);
      closeSync(readOnly.devId);
    },
  );

  test('POSIX goes from host memory to a file, with no peer or notification', ({ store }) => {
    const { api, agent, memory, file } = store;
    const create = (local: typeof file, remote: typeof file, notif?: string) =>
      errorOf(() => api.createXferReq(agent, 'write', [local], [remote], 'store', { notif }));
    expect(create(file, memory)).toBe('INVALID_PARAM, backend');
    expect(create(memory, memory)).toBe('INVALID_PARAM, backend');
    expect(create(memory, file, 'hi')).toBe('BACKEND, backend');
    fails(() => api.getLocalMD(agent));
    fails(() => api.getNotifs(agent));
  });

  test('memory belongs to the backends that it was registered with', ({ store, pair }) => {
    const { api, a } = pair;
    fails(() => api.registerMem(a.agent, [store.file]));
    api.createBackend(a.agent, 'POSIX');
    const [file] = api.registerMem(a.agent, [store.file]);
    const toFile = (backends?: string[]) =>
      api.createXferReq(a.agent, 'write', [a.desc], [file], 'a', { backends });
    fails(toFile);
    api.registerMem(a.agent, [a.bytes], { backends: ['POSIX'] });
    fails(() => toFile(['UCX']));
    const near = api.prepXferDlist(a.agent, '', [part(a.desc, 1, 2)]);
    const far = api.prepXferDlist(a.agent, 'a', [{ ...file, len: 2 }]);
    pair.run(api.makeXferReq(a.agent, 'write', near, [0], far, [0]));
    expect([...readFileSync(store.path)]).toEqual([2, 3]);
    for (const dlist of [near, far]) api.releasedDlistH(a.agent, dlist);

    api.deregisterMem(a.agent, [a.desc], { backends: ['POSIX'] });
    fails(toFile);
    pair.run(pair.request());
    api.loadRemoteMD(pair.b.agent, api.getLocalMD(a.agent));
    expect(api.checkRemoteMD(pair.b.agent, 'a', [file])).toBe(false);
  });

  test('queryMem says which files exist', ({ store, pair }) => {
    store.run(store.request('write', 0, 5));
    const { mode, mtimeMs } = statSync(store.path);
    expect(store.api.queryMem(store.agent, [store.path, `${store.path}-no`, ''])).toEqual([
      { size: 5, mode, mtime: Math.floor(mtimeMs / 1000) },
      undefined,
      undefined,
    ]);
    const viaUcx = () => pair.api.queryMem(pair.a.agent, [store.path], 'UCX');
    expect(errorOf(viaUcx)).toBe('NOT_SUPPORTED, backend');
  });

  test('a restart keeps the file, and a fault strikes its transfer', ({ store, transfer }) => {
    transfer.restartAgent(store.agent);
    store.run(store.request('write', 0, 1));
    expect(statSync(store.path).size).toBe(1);
    transfer.fail('postXferReq', { fault: 'partial' });
    const req = store.request('write', 0, 64);
    fails(() => store.run(req));
    store.api.releaseXferReq(store.agent, req);
    expect(statSync(store.path).size).toBe(32);
  });
});

async function leaveClosed(strict: boolean) {
  await using rig = createRig({ strict });
  const store = new Store((await rig.use(transferBackend)).api);
  store.closeFile();
  store.close();
}

describe('a file that is closed under its registration', () => {
  test('is not posted to, even if another file has its descriptor', ({ store, rig }) => {
    const req = store.request('write', 0, 8);
    store.closeFile();
    refused(rig, 'file-closed', () => store.run(req));
    const other = store.reopenOn(join(store.dir, 'other'));
    refused(rig, 'file-closed', () => store.run(req));
    expect(statSync(other).size).toBe(0);
    store.api.releaseXferReq(store.agent, req);
  });

  test('is found when its transfer ends, and no other file gets the bytes', ({ store, rig }) => {
    const req = store.request('write', 0, 8);
    store.api.postXferReq(store.agent, req);
    store.closeFile();
    const other = store.reopenOn(join(store.dir, 'other'));
    rig.ledger.expect('file-closed');
    // The kernel may have taken the bytes at the post.
    errorOf(() => store.wait(req));
    store.api.releaseXferReq(store.agent, req);
    expect(statSync(other).size).toBe(0);
  });

  test('is not mistaken for a new file that has its inode', async ({ store, rig }) => {
    const req = store.request('write', 0, 8);
    // A file's time of birth is only as fine as the kernel's tick.
    await setTimeout(20);
    store.closeFile();
    rmSync(store.path);
    store.reopenOn(join(store.dir, 'other'));
    refused(rig, 'file-closed', () => store.run(req));
    store.api.releaseXferReq(store.agent, req);
  });

  test('is found when it is deregistered', ({ store, rig }) => {
    store.closeFile();
    rig.ledger.expect('file-closed');
    store.api.deregisterMem(store.agent, [store.file]);
  });

  test('is found when its descriptor is registered again', ({ store, rig }) => {
    store.closeFile();
    store.reopenOn(join(store.dir, 'other'));
    rig.ledger.expect('file-closed');
    store.api.registerMem(store.agent, [store.file]);
  });

  test('is found at the end only under strict', async () => {
    await expect(leaveClosed(false)).resolves.toBeUndefined();
    await expect(leaveClosed(true)).rejects.toThrow(
      /dangling-registration: .* after it was closed/,
    );
  });

  test('is no finding if it was deregistered first', ({ store }) => {
    store.api.deregisterMem(store.agent, [store.file]);
    store.closeFile();
    const other = store.reopenOn(join(store.dir, 'other'));
    store.api.registerMem(store.agent, [store.file]);
    store.run(store.request('write', 0, 8));
    expect(statSync(other).size).toBe(8);
  });
});
