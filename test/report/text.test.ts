import { execFileSync } from 'node:child_process';
import { createRig, defineBackend, replay } from 'stuntrig';
import { beforeEach, describe, expect, test } from 'vitest';
import { replayCommand } from '../../harness/report/replay-command.ts';
import { clip } from '../../harness/support/text.ts';
import { failureOf, never, withRival } from '../explore/support.ts';
import { closeFailure } from '../support/failures.ts';
import { needs } from '../support/prerequisites.ts';
import { ACTS_ON_A_TERMINAL, HOSTILE, hostileRun, longRun, UNSHRUNK } from './support.ts';

const SCREEN_LINES = 40;
const linesOf = (report: string) => report.split('\n');

const files = defineBackend<{
  open(): Promise<number>;
  read(file: number, sizeBytes: number): Promise<number>;
  close(file: number): Promise<void>;
}>({
  name: 'files',
  handles: { file: {} },
  ops: {
    open: { opens: 'file' },
    read: { uses: 0, forwards: ['use-after-release'] },
    close: { closes: 0 },
  },
  fake: () => ({ open: async () => 7, read: async () => 7, close: async () => {} }),
});

describe('labels stay text', () => {
  const shown = String.raw`$&\u001b[2J\r\n\u009b\u202e\b`;

  test('in the report of a search', async () => {
    const { report } = await failureOf(hostileRun);
    expect(report).not.toMatch(ACTS_ON_A_TERMINAL);
    expect(report).toContain(`${shown}.store(1)`);
    expect(report).toContain(`<img src=x onerror=alert(1)>'"\`$(id)\``);
  });

  test('in the report of a plain test, and in its stack', async () => {
    const rig = createRig();
    await hostileRun(rig).catch(() => {});
    const { message, stack } = await closeFailure(rig);
    expect(message).toContain(`${shown}.store(1)`);
    expect(stack).not.toMatch(ACTS_ON_A_TERMINAL);
  });

  test('in the list of stuck actors', async () => {
    const { report } = await failureOf((rig) => rig.concurrently({ [HOSTILE]: never, b() {} }));
    expect(report).toContain(`stuck: </script>`);
    expect(report).not.toMatch(ACTS_ON_A_TERMINAL);
  });

  test('a cut never splits a character', () => {
    expect(clip('a😀😀', 3)).toBe('a…');
    expect(clip('a😀😀', 4)).toBe('a😀…');
  });
});

describe('the replay command', () => {
  beforeEach(({ skip }) => needs(skip, 'posix'));

  /** The words that a shell makes of the command, after its variable. */
  const wordsOf = (file: string, name: string) => {
    const command = replayCommand({ STUNTRIG_REPLAY: 'v1.x' }, { file, test: name });
    expect(command).not.toMatch(ACTS_ON_A_TERMINAL);
    const script = `npx() { printf '%s\\0' "$STUNTRIG_REPLAY" "$@"; }; ${command}`;
    return execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\0').slice(0, -1);
  };

  test.for([HOSTILE, '-x', 'a.b (c) [d] *', 'back\\slash', '日本語 😀', '!!', '\uD800'])(
    'selects the test %j and no other',
    (name) => {
      const words = wordsOf("it's $HOME.test.ts", name);
      expect(words.slice(0, -1)).toEqual(['v1.x', 'vitest', 'run', "it's $HOME.test.ts", '-t']);
      const pattern = new RegExp(words.at(-1)!);
      expect([name, `not ${name}`, `${name} too`].filter((it) => pattern.test(it))).toEqual([name]);
    },
  );

  test('matches a suite as Vitest 4 and Vitest 5 join it', () => {
    const pattern = new RegExp(wordsOf('a.test.ts', 'pool > 2 > 1').at(-1)!);
    expect('pool > 2 > 1').toMatch(pattern);
    expect('pool 2 > 1').toMatch(pattern);
  });

  test('does not let a file look like a flag', () => {
    expect(wordsOf('-a.test.ts', 'x')).toContain('./-a.test.ts');
  });

  test('holds a token that gives the same schedule', async () => {
    const { report } = await failureOf(hostileRun);
    const token = /STUNTRIG_REPLAY=(\S+)/.exec(report)![1]!;
    const { failure } = await replay(hostileRun, token);
    const rows = (text: string) => linesOf(text).filter((line) => line.startsWith('  '));
    expect(rows(failure!.report)).toEqual(rows(report));
  });
});

describe('a report fits one screen', () => {
  test('a long schedule keeps its start, its fault and its end', async () => {
    const { report } = await failureOf(longRun(2000, 10), UNSHRUNK);
    expect(linesOf(report).length).toBeLessThanOrEqual(SCREEN_LINES);
    expect(report).toMatch(/steps, 1 fault of the test's own\n +1 +worker \d +starts\n/);
    expect(report).toMatch(
      /more lines\n +\d+ .* throws \[fault: failed\].*\n +… [\d,]+ more lines/,
    );
    expect(report).toMatch(/ refused +support.ts:\d+ +<- here\n\nFound on run 1/);
  });

  test('with many findings of several kinds', async () => {
    const { report, kinds } = await failureOf(async (rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail();
      const actor = (at: number) => async () => {
        const [conn] = [await api.create(), await api.create()];
        await api.destroy(conn);
        await Promise.allSettled([api.use(conn), api.destroy(conn), api.use({} as never)]);
        if (at === 0) throw new Error('line\n'.repeat(100));
        await never();
      };
      const actors = Array.from({ length: 30 }, (_, at) => [`actor ${at}`, actor(at)] as const);
      await rig.concurrently(Object.fromEntries(actors));
    }, UNSHRUNK);
    expect(kinds.length).toBeGreaterThanOrEqual(5);
    for (const kind of kinds) expect(report).toMatch(new RegExp(`^${kind}: `, 'm'));
    expect(linesOf(report).length).toBeLessThanOrEqual(SCREEN_LINES);
  });

  test('a long label widens only its own line', async () => {
    const { report } = await failureOf((rig) =>
      withRival(rig, async () => {
        await rig.step('x'.repeat(5000));
        await rig.step('short');
        throw new Error('no');
      }),
    );
    expect(linesOf(report).find((line) => line.includes('xxx'))!.length).toBeLessThan(160);
    expect(linesOf(report).find((line) => line.includes('short'))!.length).toBeLessThan(60);
  });

  test('setup is folded, and so are the leaks that follow a throw', async () => {
    const sync = defineBackend<{ make(): object }>({
      name: 'sync',
      handles: { thing: {} },
      ops: { make: { sync: true, opens: 'thing' } },
    });
    const { report, kinds } = await failureOf(async (rig) => {
      const { api, mayFail } = await rig.use(sync);
      mayFail();
      for (let made = 0; made < 8; made++) api.make();
      await withRival(rig, () => Promise.reject(new Error('no')));
    });
    expect(kinds).toEqual(['assertion', 'leak']);
    expect(report).toContain('leak: thing#1 was never released (and 7 more leaks), perhaps');
    expect(report).toMatch(/… 8 lines of setup\n +1 /);
  });
});

test('the mark is on the offending call, and a handle that is a number has its name', async () => {
  const { report } = await failureOf(async (rig) => {
    const { api, mayFail } = await rig.use(files);
    mayFail();
    const file = await api.open();
    await api.close(file);
    const reading = api.read(file, 7);
    rig.choose('afterwards', [1, 2]);
    await reading;
  });
  expect(report).toContain('open() -> file#1');
  expect(report).toMatch(/read\(file#1, 7\) starts .*<- here\n.* afterwards = 1/);
});
