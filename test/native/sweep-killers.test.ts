/** Published programs, unmodified, and the kit's own. */
import { describe, expect } from 'vitest';
import { assertNoHit, sweep } from 'stuntrig';
import { bash, hitsOf, node, STUNTRIG, test } from './sweep-support.ts';

const SLOW = { timeout: 300_000 };
const server = { name: 'server', argv: ['/srv/e2e/llama-server', '--port', '1'] };
const scenario = {
  decoys: [server, { name: 'worker', argv: ['worker'], parent: 'server', ignoresTerm: true }],
  recycle: 'worker',
};

test(
  'tree-kill 1.2.2 hits a bystander at every point after it has listed the child',
  SLOW,
  async () => {
    const command = node(`require('tree-kill')({server})`);
    const { points, run } = await sweep({ scenario: { ...scenario, fillers: 0 }, command });
    expect(run.signals).toEqual({ worker: ['SIGTERM'], server: ['SIGTERM'] });
    expect(points.map(({ hit }) => hit ?? '-').join(' ')).toMatch(/^(- )+(stale ){2,}(\S+ )?-$/);
  },
);

test('pkill hits a bystander that arrives during its scan', async () => {
  const hits = hitsOf(await sweep({ scenario, command: ['pkill', '-KILL', '-x', 'worker'] }));
  expect(hits).toContainEqual(expect.stringMatching(/filler#2.*SIGKILL stale/));
});

test('a check with ps -q leaves only the last instant', async () => {
  const command = bash('[ "$(ps -q {worker} -o args=)" = worker ] && kill -9 {worker}');
  expect(hitsOf(await sweep({ scenario, command }))).toEqual([
    'kill({worker}, SIGKILL): SIGKILL last-instant',
  ]);
});

describe('stuntrig reclaim is hit at no point', () => {
  const command = [...STUNTRIG, 'reclaim', '--root', '/srv/e2e', '--marker', 'llama-server'];

  test.for([
    ['is unrelated', ['/usr/bin/editor']],
    ['has the marker under a longer root', ['/srv/e2e-shared/llama-server', '--port', '1']],
    ['has the root and no marker', ['/srv/e2e/llama-serve', '--port', '1']],
  ] as const)('when the bystander %s', SLOW, async ([, argv]) => {
    const decoys = [{ ...server, ignoresTerm: true }];
    const { points, run } = await assertNoHit({
      scenario: { decoys, recycle: 'server', bystander: { argv }, fillers: 0, repeats: 2 },
      command,
    });
    expect(run).toMatchObject({ exit: 0, signals: { server: ['SIGTERM', 'SIGKILL'] } });
    expect(points.filter(({ reached }) => reached).map(({ call }) => call)).toEqual(
      expect.arrayContaining([
        'pidfd_open({server})',
        'pidfd_send_signal({server}, SIGTERM)',
        'sleep',
        'pidfd_send_signal({server}, SIGKILL)',
      ]),
    );
  });
});
