/** Each kind of decoy, as a program sees it. */
import { expect } from 'vitest';
import { runSandboxed, sweep } from 'stuntrig';
import { bash, hitsOf, outputOf, python, test, worker } from './sweep-support.ts';

const STATE = 'ps -q {worker} -o state= || echo gone';

test('a decoy shows any argv and environment', async () => {
  const argv = ['/srv/a (b)/llama) S\nserver-with-a-long-name', '', 'two\nlines', 'é "$x"'];
  const command = python(`import json, os
print(json.dumps([*(open('/proc/{worker}/' + it).read() for it in ('cmdline', 'comm', 'environ')),
                  os.path.basename(os.readlink('/proc/{worker}/exe'))]))`);
  expect(JSON.parse(await outputOf(command, worker({ argv, env: { A: 'b=c' } })))).toEqual([
    `${argv.join('\0')}\0`,
    'llama) S\nserver\n',
    'A=b=c\0',
    'llama) S\nserver-with-a-long-name',
  ]);
});

test.for([
  ['an ordinary one', {}, 'S gone gone'],
  ['one that ignores TERM', { ignoresTerm: true }, 'S S gone'],
  ['a zombie', { zombie: true }, 'Z Z Z'],
  ['one that is never reaped', { staysZombie: true }, 'S Z Z'],
  ['a stopped one', { stopped: true }, 'T T gone'],
  ['one without its main thread', { mainThreadGone: true, ignoresTerm: true }, 'Z Z gone'],
  ["another user's", { otherUser: true }, 'S S S'],
] as const)('%s, at first, after TERM and after KILL', async ([, decoy, states]) => {
  const script = `exec 2>&-; ${STATE}; kill {worker}; ${STATE}; kill -9 {worker}; ${STATE}`;
  expect((await outputOf(bash(script), worker(decoy))).replaceAll('\n', ' ')).toBe(states);
});

test("another user's gives EPERM even for signal 0, and its successor does not", async () => {
  const options = {
    scenario: worker({ otherUser: true }),
    command: bash('kill -0 {worker}; kill {worker}'),
  };
  const result = await sweep(options);
  expect(result.run.output.match(/not permitted/g)).toHaveLength(2);
  expect(hitsOf(result)).toHaveLength(2);
});

test('a stopped one gets its TERM when it continues', async () => {
  const command = bash('kill {worker}; kill -CONT {worker}');
  const run = await runSandboxed({ scenario: worker({ stopped: true }), command });
  expect(run).toMatchObject({ signals: { worker: ['SIGTERM'] }, survivors: [] });
});

test("a slow one exits by the program's clock", async () => {
  const script = `kill {worker}; sleep 500; ${STATE}; sleep 500; ${STATE}`;
  expect(await outputOf(bash(script), worker({ exitDelayMs: 750_000 }))).toBe('S\ngone');
});

test('a decoy holds files open', async () => {
  const command = bash('readlink /proc/{worker}/fd/*');
  expect(await outputOf(command, worker({ opens: ['/dev/zero'] }))).toContain('/dev/zero');
  await expect(outputOf(command, worker({ opens: ['/absent'] }))).rejects.toThrow(
    'The decoy worker did not start: open /absent: No such file',
  );
});

const family = {
  decoys: [
    { name: 'grandchild', argv: ['c'], parent: 'child', group: 'root' },
    { name: 'child', argv: ['b'], parent: 'root' },
    { name: 'root', argv: ['a'] },
  ],
  recycle: 'child',
};

test('decoys form trees and groups, in whatever order they are listed', async () => {
  const command =
    bash(`[ $(pgrep -P {root}) = {child} ] && [ $(pgrep -P {child}) = {grandchild} ] &&
    kill -- -{root} && ps -q {child} -o ppid=`);
  const run = await runSandboxed({ scenario: family, command });
  expect([run.output.trim(), run.survivors]).toEqual(['1', ['child']]);
});

test('a decoy in the middle of a tree can be recycled, whether or not its parent lives', async () => {
  const command = bash('kill -9 {root}; kill -9 {child}');
  expect(hitsOf(await sweep({ scenario: family, command }))).toHaveLength(2);
});

test('only {name} is replaced, and not ${name}', async () => {
  const script = 'worker=w; [ -d /proc/{worker} ] && echo ${worker} {other}';
  expect(await outputOf(bash(script))).toBe('w {other}');
});

const ENGINE = python(`import os, signal, socket, sys, time
os.fork() or time.sleep(1e6)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
time.sleep(100)
server = socket.create_server(('127.0.0.1', 8080)); print('listening', flush=True)
while True: server.accept()[0].sendall(os.environ['MODEL'].encode())`);

test('a decoy can be a real engine, whose pid is reissued like any other', async () => {
  const scenario = worker({ argv: ENGINE, run: true, ready: 'listening', env: { MODEL: 'tiny' } });
  const command = bash('head -c4 </dev/tcp/127.0.0.1/8080; kill {worker}');
  const result = await sweep({ scenario, command });
  expect(result.run).toMatchObject({
    output: 'tiny',
    signals: { worker: ['SIGTERM'] },
    survivors: [],
  });
  expect(hitsOf(result)).toEqual(['kill({worker}, SIGTERM): SIGTERM stale']);
});

test('a real engine that fails to start shows its output', async () => {
  const scenario = worker({ argv: bash('echo no model; exit 1'), run: true, ready: 'listening' });
  await expect(outputOf(['true'], scenario)).rejects.toThrow(
    'exited before it was ready.\nno model',
  );
});

test("the program's orphans are reaped", async () => {
  const script = 'pid=$(sleep 1 >&- & echo $!); sleep 100; [ -d /proc/$pid ] || echo reaped';
  expect(await outputOf(bash(script))).toBe('reaped');
});
