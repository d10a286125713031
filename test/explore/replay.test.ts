import fc from 'fast-check';
import { check, replay, type Scenario, TokenError } from 'stuntrig';
import { afterEach, expect, test, vi } from 'vitest';
import { decodeToken, encodeToken } from '../../harness/explore/replay/token.ts';
import { failureOf, passes } from './support.ts';

const racing =
  ({ fixed = false, extraStep = false } = {}): Scenario =>
  async (rig) => {
    const counter = rig.word('counter');
    const increment = async () => {
      const seen = await counter.load();
      if (extraStep) await rig.step('added since');
      await counter.store(seen + 1);
    };
    await rig.concurrently({ a: increment, b: increment });
    if (!fixed) expect(await counter.load()).toBe(2);
  };
const { token, kinds, steps, report } = await failureOf(racing(), {
  timers: 'last',
  sameTick: false,
});

afterEach(() => vi.unstubAllEnvs());

test('a token is short, stands in the report, and carries its options', async () => {
  expect(token).toMatch(/^v2\.[\w-]{10,60}$/);
  expect(report).toMatch(new RegExp(`STUNTRIG_REPLAY='?${token}`));
  const result = await replay(racing(), token);
  expect(result).toMatchObject({ runs: 1, failure: { kinds, steps, token, run: 1 } });
});

test('STUNTRIG_REPLAY turns a search into that one run', async () => {
  vi.stubEnv('STUNTRIG_REPLAY', ` "${token}" `);
  expect(await check(racing(), { faults: 3 })).toMatchObject({ runs: 1, failure: { token } });
});

test.for([
  `  ${token}\r\n`,
  `'${token}'`,
  `STUNTRIG_REPLAY=${token}`,
  token.replace(/.{12}/, '$&\n'),
])('a token pasted as %j still reads', async (pasted) =>
  expect((await replay(racing(), pasted)).failure?.token).toBe(token),
);

test('a changed or missing character is damage', () => {
  for (let at = 'v1.'.length; at < token.length; at++) {
    const changed = token.slice(0, at) + (token[at] === 'A' ? 'B' : 'A') + token.slice(at + 1);
    for (const text of [changed, token.slice(0, at)]) {
      expect(() => decodeToken(text)).toThrow(/token is damaged/);
    }
  }
});

test.for([
  ['', 'damaged'],
  ['hello', 'damaged'],
  [undefined, 'damaged'],
  [token.replace('v2', 'v9'), 'version'],
] as const)('%j is refused as %s', async ([text, reason]) => {
  const error = await replay(racing(), text as string).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(TokenError);
  expect(error).toMatchObject({ reason });
});

test('changed code is told by the step at which it diverged', () =>
  expect(replay(racing({ extraStep: true }), token)).rejects.toThrow(
    /outdated: the run diverged at step [3-5] \(now: "step added since"\)/,
  ));

test('a pinned token runs first, and does not stand in the way of a fix', async () => {
  expect(await failureOf(racing(), { pinned: [token] })).toMatchObject({ run: 1, kinds });
  const { summary } = await passes(racing({ fixed: true, extraStep: true }), {
    pinned: [token],
    runs: 50,
  });
  expect(summary).toMatch(/Pinned token 1 is outdated/);
});

test('any token decodes to what was encoded', () => {
  const runsOf = (value: fc.Arbitrary<number>) =>
    fc
      .array(fc.tuple(value, fc.oneof(fc.nat(2), fc.nat(600))))
      .map((runs) => runs.flatMap(([it, length]) => Array<number>(length).fill(it)));
  const text = fc.string({ unit: 'grapheme' });
  const maybeText = fc.option(text, { nil: undefined });
  const tokens = fc.record({
    bounds: fc.record({
      version: fc.constant(2),
      strict: fc.boolean(),
      faultSet: fc.constantFrom('default', 'all'),
      allow: fc.array(fc.record({ kind: text, handle: maybeText, op: maybeText })),
      polls: fc.oneof(fc.constant(3), fc.nat()),
      overtakes: fc.oneof(fc.constant(8), fc.nat()),
      chainOvertakes: fc.oneof(fc.constant(2), fc.nat()),
      slowCalls: fc.nat(2),
      faults: fc.nat(),
      timers: fc.constantFrom('race', 'last'),
      pairs: fc.nat(),
      preemptions: fc.oneof(fc.nat(), fc.constant(Infinity)),
      maxSteps: fc.integer({ min: 1 }),
      leftoverTimers: fc.constantFrom('ignore', 'fail'),
    }),
    choices: runsOf(fc.oneof(fc.constant(0), fc.nat())),
    prints: runsOf(fc.oneof(fc.nat(2), fc.nat(255))),
    digest: fc.nat(0x3fff),
  });
  fc.assert(
    fc.property(tokens, (it) => {
      expect(decodeToken(encodeToken(it))).toEqual(it);
    }),
    { seed: 1, numRuns: 50 },
  );
});
