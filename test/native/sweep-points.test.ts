/** Which calls are points, and how a hit at each is classed. */
import { describe, expect } from 'vitest';
import { assertNoHit, sweep } from 'stuntrig';
import { prepare } from '../../harness/tools/sweep/job.ts';
import { supervise } from '../../harness/tools/sweep/supervisor.ts';
import { bash, hitsOf, node, python, test, worker } from './sweep-support.ts';
import { repeats } from '../support/tiers.ts';

const CHECK = 'grep -qs ^worker /proc/{worker}/cmdline';
const stubborn = worker({ ignoresTerm: true });

describe('the class of a hit', () => {
  test('a signal straight after a check is hit at the last instant only', async () => {
    const command = bash(`${CHECK} && kill {worker}; sleep 5; ${CHECK} && kill -9 {worker}`);
    const result = await sweep({ scenario: stubborn, command });
    expect(
      result.points.map(({ call, reached, hit, signal }) => [call, reached, hit, signal]),
    ).toEqual([
      ['open(/proc/{worker}/cmdline)', true, null, null],
      ['kill({worker}, SIGTERM)', true, 'last-instant', 'SIGTERM'],
      ['sleep', true, null, null],
      ['open(/proc/{worker}/cmdline)', true, null, null],
      ['kill({worker}, SIGKILL)', true, 'last-instant', 'SIGKILL'],
    ]);
    expect(result.run.signals).toEqual({ worker: ['SIGTERM', 'SIGKILL'] });
  });

  test.for([
    ['no check', bash('kill {worker}')],
    ['signal 0, which tells no identity', bash('kill -0 {worker} && kill {worker}')],
    ['a list of its children', bash('cat /proc/{worker}/task/*/children; kill {worker}')],
    ['a sleep after the check', bash(`${CHECK} && sleep 1 && kill {worker}`)],
    ['a scan that ends elsewhere', bash('cat /proc/[0-9]*/comm; kill {worker}')],
    [
      "one of Node's timers after the check",
      node(`fs.readFileSync('/proc/{worker}/stat'); setTimeout(process.kill, 500, {worker})`),
    ],
  ] as const)('a hit at the call is stale with %s', async ([, command]) => {
    const { points } = await sweep({
      scenario: worker(),
      command,
      point: 'kill({worker}, SIGTERM)',
    });
    expect(points).toMatchObject([{ hit: 'stale', signal: 'SIGTERM' }]);
  });

  test('a read that found nobody is no check', async () => {
    const command = bash('kill {worker}; cat /proc/{worker}/stat; kill -9 {worker}');
    expect(hitsOf(await sweep({ scenario: worker(), command }))).toContain(
      'kill({worker}, SIGKILL) after SIGTERM: SIGKILL stale',
    );
  });

  test('a second signal on one check is stale', async () => {
    const command = bash(`${CHECK} && kill -STOP {worker} && kill -9 {worker}`);
    expect(hitsOf(await sweep({ scenario: worker(), command }))).toEqual([
      'kill({worker}, SIGSTOP): SIGKILL stale',
      'kill({worker}, SIGKILL) after SIGSTOP: SIGKILL stale',
    ]);
  });

  test('a signal to the group or to everyone hits too', async () => {
    const command = bash('kill -WINCH -- -{worker}; kill -WINCH -1');
    expect(hitsOf(await sweep({ scenario: worker(), command }))).toEqual([
      'kill(-{worker}, SIGWINCH): SIGWINCH stale',
      'kill(-1, SIGWINCH) after SIGWINCH: SIGWINCH stale',
    ]);
  });

  test('a job left in the background is followed', async () => {
    const command = bash('(sleep 30; kill -9 {worker}) &');
    expect(hitsOf(await sweep({ scenario: worker(), command }))).toHaveLength(2);
  });
});

describe('guards', () => {
  const check = `open('/proc/{worker}/cmdline').read() == 'worker\\0' or sys.exit()`;
  const open = 'fd = os.pidfd_open({worker})';
  const program = (...steps: string[]) =>
    python(['import os, signal, sys', ...steps, 'signal.pidfd_send_signal(fd, 9)'].join('\n'));

  test('a pidfd opened after the check leaves a window', async () => {
    const result = await sweep({ scenario: worker(), command: program(check, open) });
    expect(hitsOf(result)).toEqual(['pidfd_open({worker}): SIGKILL stale']);
  });

  test('a pidfd opened before the check leaves none', async () => {
    const { points } = await assertNoHit({ scenario: worker(), command: program(open, check) });
    expect(points.map(({ call, reached }) => reached && call)).toEqual([
      'pidfd_open({worker})',
      'open(/proc/{worker}/cmdline)',
      'pidfd_send_signal({worker}, SIGKILL)',
    ]);
  });

  test('a bystander with the same argv defeats a check of the argv', async () => {
    const scenario = worker({}, { bystander: { argv: ['worker'] } });
    const { points } = await sweep({ scenario, command: bash(`${CHECK} && kill {worker}`) });
    expect(points.map(({ hit }) => hit)).toEqual(['stale', 'last-instant']);
  });

  test.for([
    [false, null],
    [true, 'stale'],
  ] as const)('a check of the start time, with sameStartTime %s', async ([sameStartTime, hit]) => {
    const started = '$(cut -d" " -f22 /proc/{worker}/stat)';
    const command = bash(`was=${started}; [ ${started} = $was ] && kill {worker}`);
    const scenario = worker({}, { bystander: { sameStartTime } });
    const { points } = await sweep({ scenario, command, point: 'open(/proc/{worker}/stat) #2' });
    expect(points).toMatchObject([{ reached: true, hit }]);
  });

  test('a test can accept the last instant and nothing else', async () => {
    const checked = { scenario: worker(), command: bash(`${CHECK} && kill {worker}`) };
    const blind = { scenario: worker(), command: bash('kill {worker}') };
    const failure = { kinds: ['wrong-process'], message: expect.stringContaining('Repeat point') };
    await assertNoHit({ ...checked, accept: 'last-instant' });
    await expect(assertNoHit(checked)).rejects.toMatchObject(failure);
    await expect(assertNoHit({ ...blind, accept: 'last-instant' })).rejects.toMatchObject(failure);
  });
});

describe('points', () => {
  test('every way of naming a file in /proc is seen', async () => {
    const command = python(`import os
os.open('stat', 0, dir_fd=os.open('/proc/{worker}', 0))
os.readlink('/proc/self/../{worker}//exe')
os.chdir('/proc'); open('{worker}/task/{worker}/comm'); open('self/stat')`);
    expect((await sweep({ scenario: worker(), command })).points.map(({ call }) => call)).toEqual([
      'open(/proc/{worker})',
      'open(/proc/{worker}/stat)',
      'readlink(/proc/{worker}/exe)',
      'open(/proc/{worker}/task/{worker}/comm)',
    ]);
  });

  test("Node's asynchronous reads are seen, though it would rather use io_uring", async () => {
    const command = node(`fs.promises.readFile('/proc/{worker}/cmdline')`);
    const env = { ...process.env, UV_USE_IO_URING: '1' };
    const { points } = await sweep({ scenario: worker(), command, env });
    expect(points.map(({ call }) => call)).toEqual(['open(/proc/{worker}/cmdline)']);
  });

  test('a long loop gets points for its first turns, and what follows it is still tried', async () => {
    const command = bash('for i in {1..50}; do kill -0 {worker}; done; kill {worker}');
    const { points, omitted } = await sweep({ scenario: worker({}, { repeats: 2 }), command });
    expect(points.map(({ id }) => id)).toEqual([
      'kill({worker}, 0)',
      'kill({worker}, 0) #2',
      'kill({worker}, SIGTERM)',
    ]);
    expect(omitted).toBe(48);
  });

  test('where a group keeps the number reserved, the point is reported as not reached', async () => {
    const member = { name: 'member', argv: ['member'], group: 'worker' };
    const scenario = { ...worker(), decoys: [member, ...worker().decoys] };
    const { points } = await sweep({ scenario, command: bash('kill {member}; kill {worker}') });
    expect(points).toMatchObject([
      { reached: false, hit: null, note: expect.stringContaining('reserved') },
      { reached: true, hit: 'stale' },
    ]);
  });

  test('a sweep that reaches nothing fails', async () => {
    await expect(
      sweep({ scenario: worker(), command: bash('kill {wroker}') }),
    ).rejects.toMatchObject({
      kinds: ['unfired'],
      message: expect.stringMatching(/stand for pids: \{worker\}[^]*\{wroker\}/),
    });
  });

  test('a handler without SA_RESTART never makes kill fail', async () => {
    const command = python(`import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for _ in range(1500): os.kill({worker}, 0)
signal.setitimer(signal.ITIMER_REAL, 0)`);
    const { run } = await sweep({ scenario: worker({}, { repeats: 1 }), command });
    expect(run).toMatchObject({ exit: 0, output: '' });
  });

  test('a sequential program gives the same trace every time', async () => {
    const command = bash(`for p in /proc/[0-9]*; do read -r name <$p/comm; echo $p $name; done
      kill {worker}; while [ -d /proc/{worker} ]; do sleep 25; kill -0 {worker}; done 2>&-`);
    const job = await prepare({ scenario: worker({ exitDelayMs: 60_000 }), command });
    const traces = new Set<string>();
    for (let round = 0; round < repeats(10, 100); round++) {
      const { points, output, receipts } = await supervise(job, job);
      traces.add(JSON.stringify([points, output, receipts]));
    }
    expect([...traces]).toEqual([expect.stringContaining('kill({worker}, 0) #3 after SIGTERM')]);
  });
});
