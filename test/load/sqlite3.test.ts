import { check, defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { from, heavy } from '../support/packages.ts';
import { needs } from '../support/prerequisites.ts';

test.beforeEach(({ skip }) => needs(skip, heavy('sqlite3')));

// The addon comes from an install script, so there is no shape to borrow.
const query = { callback: true, faults: { busy: {} } };
const sqlite = defineBackend<any>({
  name: 'sqlite',
  handles: { db: {}, statement: { parent: 'db' }, backup: { parent: 'db' } },
  ops: {
    Database: { opens: 'db', callback: true, faults: { cantOpen: {} } },
    Statement: { opens: 'statement', uses: 0, callback: true },
    Backup: { opens: 'backup', uses: 0, callback: true },
    'db.exec': query,
    'statement.run': query,
    'statement.all': { ...query, fake: () => [] },
    'statement.finalize': { closes: 'this', callback: true, drains: true },
    'db.close': { closes: 'this', callback: true, drains: true },
  },
});

const scenario = (forgets) => async (rig) => {
  const { api } = await rig.use(sqlite);
  const { Database } = await rig.load('sqlite3', { from, replace: { 'node_sqlite3.node': api } });
  let db;
  if (await new Promise((done) => (db = new Database(':memory:', done)))) return;
  const call = (name, ...args) => new Promise((done) => db[name](...args, done));
  await call('exec', 'create table t(a)');
  if (forgets) db.prepare('select 1');
  await Promise.all([
    call('run', 'insert into t values(1)'),
    call('all', 'select a from t'),
    call('close'),
  ]);
};

test('sqlite3, which closes behind its queued calls, gives no finding', async () => {
  const { failure, runs } = await check(scenario(false), { runs: 200 });
  expect(failure?.report).toBeUndefined();
  expect(runs).toBeGreaterThan(20);
});

test('a statement that is never finalized is found', async () => {
  const { failure } = await check(scenario(true), { runs: 20, faults: 0 });
  expect(failure?.report).toContain('statement#1');
});
