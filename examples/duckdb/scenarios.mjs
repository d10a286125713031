import { defineBackend } from 'stuntrig';
import { from, requireHeavy } from '../../test/support/packages.ts';

const binding = () => requireHeavy('@duckdb/node-bindings');
const collected = true;

const duckdb = defineBackend({
  name: 'duckdb',
  shape: binding,
  real: binding,
  handles: { db: { collected }, conn: { collected }, statement: { parent: 'conn', collected } },
  ops: {
    open: { opens: 'db' },
    connect: { opens: 'conn', uses: 0 },
    prepare: { opens: 'statement', uses: 0 },
    execute_prepared: { uses: 0 },
    destroy_prepare_sync: { closes: 0, sync: true, idempotent: true },
    disconnect_sync: { closes: 0, sync: true, idempotent: true },
  },
});

/** One part of a program runs a statement, and another shuts down. */
export const runAndClose = (waits) => async (rig) => {
  const { api } = await rig.use(duckdb);
  const replace = { '@duckdb/node-bindings': api };
  const { DuckDBInstance } = await rig.load('@duckdb/node-api', { from, replace });
  const connection = await (await DuckDBInstance.create()).connect();
  const statement = await connection.prepare('select 1');
  const running = statement.run();
  await rig.concurrently({
    query: () => running,
    async shutDown() {
      if (waits) await running;
      connection.closeSync();
    },
  });
};
