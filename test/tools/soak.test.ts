/** Runs the built command on small projects. No test depends on how many rounds fit in its time. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const MAIN = join(PACKAGE_DIR, 'dist/cli/main.js');
const VITEST = join(PACKAGE_DIR, 'node_modules/vitest/vitest.mjs');
const PRELUDE = `
import fs from 'node:fs';
import { check, explore } from 'stuntrig';
/** Fails if the words come out in one order of about 250. */
const rare = async (rig) => {
  const log = [];
  const say = (word) => async () => {
    for (let turn = 0; turn < 5; turn++) log.push((await rig.step(), word));
  };
  await rig.concurrently({ a: say('a'), b: say('b') });
  if (log.join('') === 'abbabaabab') throw new Error('the rare order');
};
const fine = (rig) => rig.concurrently({ a() {}, b() {} });
const failing = (message) => async (rig) => { await fine(rig); throw new Error(message); };
const isFirst = () => { try { return !fs.mkdirSync('first'); } catch { return false; } };
`;

function project(source, name = 'main.mjs') {
  const dir = scratchDir();
  writeFiles(dir, { [name]: PRELUDE + source, 'package.json': '{"type":"module"}' });
  fs.mkdirSync(join(dir, 'node_modules'));
  fs.symlinkSync(PACKAGE_DIR, join(dir, 'node_modules/stuntrig'));
  fs.symlinkSync(join(PACKAGE_DIR, 'node_modules/vitest'), join(dir, 'node_modules/vitest'));
  const start = (program, args, env = {}) => {
    const child = spawn(program, args, { cwd: dir, env: { PATH: process.env.PATH, ...env } });
    let text = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (it) => (text += it));
    return { child, result: once(child, 'close').then(([status]) => ({ status, text })) };
  };
  const begin = (flags, env, command = [process.execPath, name]) =>
    start(process.execPath, [MAIN, 'soak', ...flags.split(' '), '--', ...command], env);
  const read = (file) => fs.readFileSync(join(dir, file), 'utf8');
  return { dir, read, start, begin, soak: (...args) => begin(...args).result };
}

const isAlive = (pid) => {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
};

describe.skipIf(process.platform !== 'linux')('soak', () => {
  test("it finds what a test's own runs and seed miss, once, with a replay and a trace", async () => {
    const { dir, begin, start, read } = project(`
      process.on('exit', (status) => status && fs.appendFileSync('failed', '.'));
      await explore(rare, { runs: 3, seed: 1 });`);
    writeFiles(dir, { failed: '' });
    expect(await start(process.execPath, ['main.mjs']).result).toMatchObject({ status: 0 });

    const { child, result } = begin('--time 1h --jobs 2 --seed 1');
    await vi.waitUntil(() => read('failed').length >= 4, { timeout: 50_000 });
    child.kill('SIGINT');
    const { text } = await result;
    expect(text).toMatch(/^Soak: 1 distinct failure\. .*\(2 jobs, seed 1\).*\n1\. .*rare order$/m);
    expect(read('.stuntrig/soak/summary.md')).toContain('## Soak: 1 distinct failure');
    const trace = /^Trace: npx stuntrig view (.+)$/m.exec(text)[1];
    expect(JSON.parse(fs.readFileSync(join(dir, trace))).findings[0].kind).toBe('assertion');
    const replayed = await start('/bin/sh', ['-c', /Replay: (.+)/.exec(text)[1]]).result;
    expect(replayed.text).toMatch(/the rare order[^]*Replayed/);
  });

  test('under Vitest it names the test, and leaves out a failure that its test expects', async () => {
    const { soak, read } = project(
      `import { test, expect } from 'stuntrig/vitest';
      test('canary', () => expect(explore(failing('expected'))).rejects.toThrow());
      test('one', ({ explore }) => explore(failing('first \`\`\`\` \\x1b[2J<b>')));
      test('two', ({ explore }) => explore(async (rig) => void (await rig.resource('conn').api.create()), { faults: 0 }));`,
      'a.test.mjs',
    );
    const command = [process.execPath, VITEST, 'run'];
    const { status, text } = await soak(
      '--time 1ms --jobs 1',
      { GITHUB_STEP_SUMMARY: 'page.md' },
      command,
    );
    expect(status).toBe(1);
    expect(text).toContain('Soak: 2 distinct failures.');
    expect(text).toContain("npx vitest run a.test.mjs -t '^two$'");
    expect(text).not.toMatch(/expected/);
    expect(text).not.toContain('\x1b');
    expect(read('page.md')).toMatch(/^`````text\n1\. .*first/m);
  });

  test('a command that swallows its exit status hides no failure', async () => {
    const { soak } = project(`await check(failing('expected')); await explore(failing('real'));`);
    const line = `'${process.execPath}' main.mjs 2>&1 | cat`;
    const { status, text } = await soak('--time 1ms --jobs 1', {}, [line]);
    expect(status).toBe(1);
    expect(text).toMatch(/exited with status 0[^]*Soak: 1 distinct failure\..*\n1\. .*real$/m);
  });

  test('a retry, a silent reporter and a crashed worker hide no failure, and add none', async () => {
    const { dir, soak } = project(
      `import { test, expect } from 'stuntrig/vitest';
      test('canary', ({ explore }) => expect(explore(failing('expected'))).rejects.toThrow());
      test('flaky', { retry: 1 }, ({ explore }) => explore(isFirst() ? failing('retried') : fine));
      test('plain', () => explore(failing('unprinted')));`,
      'a.test.mjs',
    );
    writeFiles(dir, {
      'b.test.mjs': `import { test } from 'stuntrig/vitest';
        test('dies', ({ explore }) => explore(() => process.kill(process.pid, 'SIGKILL')));`,
    });
    const command = [process.execPath, VITEST, 'run', '--reporter=json', '--outputFile=out.json'];
    const { text } = await soak('--time 1ms --jobs 1', {}, command);
    expect(text.split(/^Soak: .*\n/m)[1].split('\n')).toEqual([
      '1. assertion: retried',
      '2. assertion: unprinted',
      '3. The command exited with status 1, and a search of "dies" never ended',
      '',
    ]);
  });

  test('a round that hangs is a failure, though the time is up before --hang is', async () => {
    const { soak } = project(`
      const hangs = !isFirst();
      await explore((rig) => { while (hangs); return fine(rig); });`);
    const { status, text } = await soak('--time 1ms --jobs 2');
    expect(text).toContain('1. The command hung, and was stopped, and a search never ended');
    expect(status).toBe(1);
  });

  test('its sampling does not make a test of many searches time out', async () => {
    const { begin, dir } = project(
      `import { afterAll } from 'vitest';
      import { test } from 'stuntrig/vitest';
      const large = (rig) => rare(rig).catch(() => {});
      const many = async (search) => {
        for (let at = 0; at < 12; at++) await search(large, { runs: 1 });
        await new Promise((resolve) => setTimeout(resolve, 50));
      };
      test('with the fixture', ({ explore }) => many(explore));
      test('without', () => many(explore));
      afterAll(({}, { tasks }) => fs.appendFileSync('states', tasks.map((it) => it.result.state) + '\\n'));`,
      'a.test.mjs',
    );
    const { child, result } = begin('--time 1h --jobs 1', {}, [process.execPath, VITEST, 'run']);
    await vi.waitUntil(() => fs.existsSync(join(dir, 'states')), { timeout: 50_000 });
    child.kill('SIGINT');
    await result;
    expect(fs.readFileSync(join(dir, 'states'), 'utf8')).toBe('pass,pass\n');
  });

  test('soaks whose seeds differ by 256 sample differently', async () => {
    const orders = await Promise.all(
      [1, 257].map(async (seed) => {
        const { dir, begin, read } = project(`
          const seen = [];
          await explore(async (rig) => {
            const say = (word) => async () => { for (const _ of 'turns') seen.push((await rig.step(), word)); };
            await rig.concurrently({ a: say('a'), b: say('b') });
            if (seen.length < 300) return;
            if (isFirst()) fs.writeFileSync('order', seen.join('')), fs.mkdirSync('done');
          }, { runs: 1, seed: 1 });`);
        const { child, result } = begin(`--time 1h --jobs 1 --seed ${seed}`);
        await vi.waitUntil(() => fs.existsSync(join(dir, 'done')), { timeout: 50_000 });
        child.kill('SIGINT');
        await result;
        return read('order');
      }),
    );
    expect(orders[0]).not.toBe(orders[1]);
  });

  test('shards and soaks share no seed, and a search within a soak is whole', async () => {
    const { soak, read } = project(`
      const { summary } = await check(fine);
      fs.appendFileSync('seeds', process.env.STUNTRIG_SEED + (/shard/.test(summary) ? ' part\\n' : '\\n'));`);
    const soaks = await Promise.all(
      [
        ['1/2', 7],
        ['2/2', 7],
        ['1/2', 8],
      ].map(([shard, seed]) =>
        soak('--time 1ms --jobs 2', { STUNTRIG_SHARD: shard, STUNTRIG_SEED: seed }),
      ),
    );
    expect(soaks.map(({ status }) => status)).toEqual([0, 0, 0]);
    expect(soaks[1].text).toMatch(/no failure.*shard 2\/2.*Every search was complete/);
    expect(new Set(read('seeds').trim().split('\n').map(Number)).size).toBe(6);
  });

  test.for([
    ["process.kill(process.pid, 'SIGKILL')", 'was ended by SIGKILL'],
    ['process.exit(3)', 'exited with status 3'],
    ['for (;;);', 'hung, and was stopped'],
  ])('it goes on after %s, and reports it', async ([crash, what]) => {
    const { dir, begin } = project(
      `if (isFirst()) { console.log('last words'); ${crash} } await explore(fine); fs.appendFileSync('after', '.');`,
    );
    const { child, result } = begin('--time 1h --jobs 1 --hang 5s');
    await vi.waitUntil(() => fs.existsSync(join(dir, 'after')), { timeout: 50_000 });
    child.kill('SIGINT');
    expect((await result).text).toContain(
      `1. The command ${what}, and reported no search's failure\n\n  last words`,
    );
  });

  test.for([
    ['SIGINT', 130],
    ['SIGKILL', null],
  ])('%s leaves no process behind', async ([signal, status]) => {
    const { dir, begin, read } = project(`
      await check(failing('unreported'));
      process.on('SIGINT', () => {});
      fs.writeFileSync('pid.tmp', String(process.pid));
      fs.renameSync('pid.tmp', 'pid');
      setInterval(() => {}, 1000);`);
    const { child, result } = begin('--time 1h --jobs 1');
    await vi.waitUntil(() => fs.existsSync(join(dir, 'pid')), { timeout: 50_000 });
    child.kill(signal);
    const ended = await result;
    expect(ended.status).toBe(status);
    await vi.waitUntil(() => !isAlive(read('pid')), { timeout: 30_000 });
    if (status) expect(ended.text).toMatch(/unreported[^]*may expect it[^]*It was interrupted/);
  });

  test.for([
    [['true'], /no result.*finished no search/],
    [['false'], /exited with status 1[^]*finished no search/],
    [['echo one; echo two >&2; false'], /  one\n  two\n/],
    [['no-such-runner'], /"no-such-runner" did not start/],
  ])('the command %j fails at once', async ([command, message]) => {
    const { status, text } = await project('').soak('--time 1h', {}, command);
    expect(status).toBe(1);
    expect(text).toMatch(message);
  });

  test.for([
    ['--jobs 2', {}, 2, /--time needs a time/],
    ['--time 10', {}, 2, /must be a time with its unit/],
    ['--time 1s --jobs 0', {}, 2, /from 1 up/],
    ['--time 1s', { STUNTRIG_REPLAY: 'v1.x' }, 1, /STUNTRIG_REPLAY is set/],
  ])('%s with %j is refused', async ([flags, env, status, message]) => {
    expect(await project('').soak(flags, env)).toEqual({
      status,
      text: expect.stringMatching(message),
    });
  });
});
