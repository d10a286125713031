/** `child_process.fork`: each test runs with real children of Node's, and again under `intercept()`. */
import { type ChildProcess, fork, type ForkOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { processesBackend } from 'stuntrig';
import { test } from 'stuntrig/vitest';
import { beforeEach, describe, expect } from 'vitest';

const CHILD = fileURLToPath(new URL('fixtures/child.cjs', import.meta.url));
const ECHO = `process.on('message', (it) => (it === 'end' ? setImmediate(() => process.disconnect()) : process.send(it)));`;

const start = (source: string, options?: ForkOptions) =>
  fork(CHILD, [source], { execArgv: [], ...options });

async function lifeOf(child: ChildProcess) {
  const messages: any[] = [];
  child.on('message', (it) => messages.push(it));
  const [[code, signal]] = await Promise.all([once(child, 'close'), once(child, 'disconnect')]);
  return { messages, code, signal };
}

describe.for(['real', 'intercepted'])('%s children', (kind) => {
  beforeEach<any>(async ({ rig }) => {
    if (kind === 'intercepted') (await rig.use(processesBackend)).intercept();
  });

  test('a child knows who it is', async () => {
    const child = start(
      `process.send([process.pid, process.ppid, process.argv[1], process.execArgv, process.env.ONE,
        process.connected, require.main === module, require('worker_threads').isMainThread, process.cwd()])`,
      { env: { ONE: 'a=b' }, execArgv: ['--conditions', 'x'], cwd: '/' },
    );
    const said = [
      child.pid,
      process.pid,
      CHILD,
      ['--conditions', 'x'],
      'a=b',
      true,
      true,
      true,
      '/',
    ];
    expect(await lifeOf(child)).toEqual({ messages: [said], code: 0, signal: null });
    expect([child.connected, child.channel]).toEqual([false, null]);
  });

  test('messages are JSON, in order, and wait for a listener', async () => {
    const child = start(`setTimeout(() => { ${ECHO} }, 5)`);
    for (const it of [{ gone: undefined, when: new Date(0) }, 2, 'end']) child.send(it);
    expect((await lifeOf(child)).messages).toEqual([{ when: '1970-01-01T00:00:00.000Z' }, 2]);
  });

  test('advanced serialization keeps types', async () => {
    const child = start(ECHO, { serialization: 'advanced' });
    const sent = { big: 1n, map: new Map([[1, new Date(0)]]), bytes: Buffer.from('a') };
    for (const it of [sent, 'end']) child.send(it);
    expect((await lifeOf(child)).messages).toStrictEqual([sent]);
  });

  test('what cannot be sent throws, and a closed channel gives an error', async () => {
    const child = start(ECHO);
    const codeOf = (code: string) => expect.objectContaining({ code });
    expect(() => child.send(undefined as never)).toThrow(codeOf('ERR_MISSING_ARGS'));
    expect(() => child.send(1n)).toThrow(codeOf('ERR_INVALID_ARG_TYPE'));
    expect(await new Promise((resolve) => child.send('end', resolve))).toBeNull();
    await lifeOf(child);
    expect(await new Promise((resolve) => child.send(1, resolve))).toEqual(
      codeOf('ERR_IPC_CHANNEL_CLOSED'),
    );
    expect(child.send(1)).toBe(false);
    expect(await once(child, 'error')).toEqual([codeOf('ERR_IPC_CHANNEL_CLOSED')]);
    expect(() => child.disconnect()).toThrow(codeOf('ERR_IPC_DISCONNECTED'));
  });

  test("the parent's disconnect reaches the child, which then runs dry", async () => {
    const child = start(
      `process.on('disconnect', () => (process.exitCode = 3)); process.send('up')`,
    );
    await once(child, 'message');
    child.disconnect();
    expect(child.connected).toBe(false);
    expect(await Promise.all([once(child, 'disconnect'), once(child, 'exit')])).toEqual([
      [],
      [3, null],
    ]);
  });

  test.for([
    ['process.exit(259)', 3],
    [`process.on('message', () => {}); process.channel.unref()`, 0],
    [`setTimeout(() => { process.exitCode = 5 }, 2)`, 5],
  ] as const)('%s ends with %i', async ([source, code]) => {
    expect((await lifeOf(start(source))).code).toBe(code);
  });

  test('an uncaught error goes to its stderr, and pipes carry its streams', async () => {
    const source = `process.stdin.on('data', (it) => console.log('got ' + it)).on('end', () => { throw new Error('boom') })`;
    const child = start(source, { silent: true });
    child.stdin!.end('x');
    const [out, error, { code }] = await Promise.all([
      text(child.stdout!),
      text(child.stderr!),
      lifeOf(child),
    ]);
    expect([out, code]).toEqual(['got x\n', 1]);
    expect(error).toContain('Error: boom');
  });

  test.for(['SIGTERM', 'SIGKILL', 'SIGINT'] as const)(
    '%s ends it, and no exit listener runs',
    async (signal) => {
      const child = start(
        `${ECHO} process.on('exit', () => process.send('bye')); setInterval(() => {}, 1); process.send('up')`,
      );
      child.once('message', () => child.kill(signal));
      expect(await lifeOf(child)).toEqual({ messages: ['up'], code: null, signal });
    },
  );

  test.for(['SIGTERM', 'SIGINT'] as const)('a handler catches %s', async (signal) => {
    const child = start(
      `${ECHO} process.on('${signal}', (name) => process.send(name, () => process.exit(2))); process.send('up')`,
    );
    child.once('message', () => child.kill(signal));
    expect(await lifeOf(child)).toEqual({ messages: ['up', signal], code: 2, signal: null });
  });

  test('spawn with an ipc channel is the same, and a missing script exits with 1', async () => {
    const stdio = ['ignore', 'ignore', 'ignore', 'ipc'] as const;
    const child = spawn(process.execPath, ['-e', 'process.send(process.argv.slice(1))', 'a'], {
      stdio: [...stdio],
    });
    expect((await lifeOf(child)).messages).toEqual([['a']]);
    expect((await lifeOf(fork(`${CHILD}.absent`, { stdio: [...stdio] }))).code).toBe(1);
  });
});
