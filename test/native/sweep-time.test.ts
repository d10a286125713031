/** Skipped sleeps and limits. Any of these sleeps would outlast its test if it were not skipped. */
import { describe, expect } from 'vitest';
import { runSandboxed, sweep } from 'stuntrig';
import { bash, node, outputOf, python, test, worker } from './sweep-support.ts';

describe('a sleep is skipped, and the clock shows it', () => {
  const timed = (wait: string) =>
    python(`import os, select, signal, threading, time
pipe = os.pipe()[0]; start = time.monotonic(), time.time()
print(${wait}, int(time.monotonic() - start[0]) // 100, int(time.time() - start[1]) // 100)`);

  test.for([
    ['sleep', bash('sleep 1000; echo $((SECONDS / 100))'), '10'],
    ['time.sleep', timed('time.sleep(1000)'), 'None 10 10'],
    ['select', timed('select.select([pipe], [], [], 1000)'), '([], [], []) 10 10'],
    ['poll', timed('select.poll().poll(1e6)'), '[] 10 10'],
    ['epoll', timed('select.epoll().poll(1000)'), '[] 10 10'],
    ['a futex', timed('threading.Event().wait(1000)'), 'False 10 10'],
    ['sigtimedwait', timed('signal.sigtimedwait([10], 1000)'), 'None 10 10'],
    ['setTimeout', node('setTimeout(() => console.log(process.uptime() / 100 | 0), 1e6)'), '10'],
  ] as const)('%s', async ([, command, output]) => {
    expect(await outputOf(command)).toBe(output);
  });
});

test('a program started after a skip reads the same clock', async () => {
  const script = 'before=$(date +%s); sleep 1000; echo $((($(date +%s) - before) / 100))';
  expect(await outputOf(bash(script))).toBe('10');
});

test('a deadline loop takes its usual number of turns', async () => {
  const script = 'while ((SECONDS < 950)); do sleep 100; ((turns++)); done; echo $turns';
  expect(await outputOf(bash(script))).toBe('10');
});

test('sleepers wake in order', async () => {
  const script = 'for n in 300 100 200; do (sleep $n; echo $n) & done; sleep 150; echo 150; wait';
  expect(await outputOf(bash(script))).toBe('100\n150\n200\n300');
});

test('a watchdog does not fire while the program works, and can be cancelled', async () => {
  const script = `(sleep 100 && echo fired) & dog=$!
    for ((i = 0; i < 50000; i++)); do :; done; echo done; pkill -P $dog; kill $dog`;
  expect(await outputOf(bash(`exec 2>&-; ${script}`))).toBe('done');
});

test('a sleep that a signal breaks off goes on for what remains', async () => {
  const script = `sleep 1000 & sleep 400; kill -WINCH $!; sleep 100; kill -STOP $!; sleep 100
    kill -CONT $!; wait $!; echo $((SECONDS / 100))`;
  expect(await outputOf(bash(script))).toBe('10');
});

test("a sleep does not overtake one of the kernel's timers", async () => {
  expect(await outputOf(bash('timeout 0.2 sleep 1000; echo $?'))).toBe('124');
});

test('with skipSleeps off, sleeps are real and still points', async () => {
  const scenario = worker({}, { skipSleeps: false });
  const { points, run } = await sweep({ scenario, command: bash('sleep 0.05; kill {worker}') });
  expect([points[0]!.call, run.skippedMs]).toEqual(['sleep', 0]);
});

describe('a runaway is stopped', () => {
  test.for([
    ['spinning', 'while :; do :; done', { timeMs: 300 }],
    ['asleep for ever', 'sleep infinity', { timeMs: 300 }],
    ['flooding its output', 'yes', { timeMs: 300 }],
    ['polling', 'while :; do sleep 1; done', { sleeps: 20 }],
    ['forking', 'for i in {1..100}; do sleep infinity & done; wait', { threads: 20 }],
    ['making new points', 'for i in {1..100}; do : </proc/{worker}/$i; done', { points: 20 }],
  ] as const)('%s', async ([, script, limits]) => {
    const sweeping = sweep({ scenario: worker({}, { limits }), command: bash(script) });
    await expect(sweeping).rejects.toMatchObject({
      kinds: ['livelock'],
      message: expect.stringContaining(`limits.${Object.keys(limits)[0]}`),
    });
  });

  test('at one point only, which says so', async () => {
    const command = bash('kill {worker}; while kill -0 {worker}; do sleep 1; done');
    const { points } = await sweep({ scenario: worker({}, { limits: { sleeps: 20 } }), command });
    expect(points.map(({ note }) => note)).toEqual([null, 'stopped at limits.sleeps']);
  });

  test('taking memory', async () => {
    const scenario = worker({}, { limits: { memoryMb: 100 } });
    expect(await outputOf(python('bytearray(200 << 20)'), scenario)).toContain('MemoryError');
  });

  test('by an abort signal', async () => {
    const signal = AbortSignal.timeout(100);
    const running = runSandboxed({ scenario: worker(), command: ['sleep', 'infinity'], signal });
    await expect(running).rejects.toMatchObject({ name: 'AbortError' });
  });
});
