/** Ordinary uses of two published pools. Neither scenario names an ordering. */
import { createRequire } from 'node:module';
import type { ResourceApi, ResourceHandle, Scenario } from 'stuntrig';
import type * as Tarn from 'tarn-3.1.2';

const require = createRequire(import.meta.url);

interface GenericPool {
  createPool(
    factory: ResourceApi,
    options: { min: number; max: number },
  ): {
    acquire(): Promise<ResourceHandle>;
    release(conn: ResourceHandle): Promise<void>;
    drain(): Promise<void>;
    clear(): Promise<void>;
  };
}

/** Two users share a pool that may be drained and cleared at any moment. */
export function drainAndClear(version: '3.5.0' | '3.6.0'): Scenario {
  const genericPool = require(`generic-pool-${version}`) as GenericPool;
  return async (rig) => {
    const { api, mayFail } = rig.resource('conn');
    mayFail('create');
    const pool = genericPool.createPool(api, { min: 1, max: 2 });
    const user = async (): Promise<void> => {
      // A pool that is draining turns new users away.
      const conn = await pool.acquire().catch(() => undefined);
      if (conn) await api.use(conn).finally(() => pool.release(conn));
    };
    await rig.concurrently({
      a: user,
      b: user,
      shutdown: () => pool.drain().then(() => pool.clear()),
    });
  };
}

/** Two users share one connection, and the latest acquire may be aborted at any moment. */
export function abortAnAcquire(version: '3.0.1' | '3.0.2' | '3.1.2'): Scenario {
  const { Pool } = require(`tarn-${version}`) as typeof Tarn;
  return async (rig) => {
    const { api, mayFail } = rig.resource('conn');
    mayFail('create');
    const pool = new Pool({ create: api.create, destroy: api.destroy, min: 0, max: 1 });
    let latest: { abort(): void } | undefined;
    const user = async (): Promise<void> => {
      const acquire = pool.acquire();
      latest = acquire;
      // An acquire that is aborted or times out has nothing to give back.
      const conn = await acquire.promise.catch(() => undefined);
      if (conn) await api.use(conn).finally(() => pool.release(conn));
    };
    await rig.concurrently({ a: user, b: user, abort: () => latest?.abort() });
    await pool.destroy();
  };
}
