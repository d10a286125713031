import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { assertNoHit, sweep } from 'stuntrig';
import { readScenario } from '../../../harness/tools/sweep/scenario-file.ts';
import { checkScenario } from '../../../harness/tools/sweep/scenario.ts';
import { scratchDir } from '../../support/scratch.ts';

const a = { name: 'a', argv: ['/srv/modèles/a'] };
const b = { name: 'b', argv: ['b'] };
const scenario = { decoys: [a], recycle: 'a' };
const json = JSON.stringify(scenario, undefined, 2);

function read(content: string | Buffer) {
  const file = join(scratchDir(), 'scenario.json');
  writeFileSync(file, content);
  return readScenario(file);
}

describe('a file', () => {
  test.for([
    ['clean', json],
    ['with its version', json.replace('{', '{ "version": 1,')],
    ['with null for what it leaves out', json.replace('{', '{ "bystander": null,')],
    ['with a byte-order mark and CRLF', `\uFEFF${json.replaceAll('\n', '\r\n')}\r\n`],
    ['in UTF-16LE', Buffer.from(`\uFEFF${json}`, 'utf16le')],
    ['in UTF-16BE', Buffer.from(`\uFEFF${json}`, 'utf16le').swap16()],
  ] as const)('%s reads the same', async ([, content]) => {
    expect(await read(content)).toMatchObject(scenario);
  });

  test.for([
    ['empty', '\n', 'It is empty'],
    ['with a trailing comma', json.replace('"a"\n', '"a",\n'), 'not valid JSON on line 11'],
    ['in Latin-1', Buffer.from(json, 'latin1'), 'not valid UTF-8'],
    ['too large', json.padEnd(1024 * 1024 + 1), 'the limit of 1 MiB'],
    ['from a newer stuntrig', '{ "cast": [], "version": 2 }', 'version is 2, but must be 1'],
  ] as const)('%s is refused by name', async ([, content, message]) => {
    await expect(read(content)).rejects.toThrow(new RegExp(`scenario\\.json: .*${message}`));
  });
});

test.for([
  [{ decoys: undefined }, 'decoys is missing'],
  [{ decoys: [] }, 'decoys is [], but must be an array of at least 1'],
  [{ decoys: Array.from({ length: 129 }, () => a) }, 'has 129 entries; the limit is 128'],
  [{ decoys: [a, null] }, 'decoys[1] is null, but must be an object'],
  [{ decoys: [a, a] }, "decoys[1].name is 'a', but must be unique"],
  [{ decoys: [{ ...a, name: '{a}' }] }, 'decoys[0].name'],
  [{ decoys: [{ ...a, argv: 'a --b' }] }, "decoys[0].argv is 'a --b', but must be an array"],
  [{ decoys: [{ ...a, argv: ['a', 1] }] }, 'decoys[0].argv[1] is 1, but must be a string'],
  [{ decoys: [{ ...a, argv: ['a\0b'] }] }, 'free of NUL'],
  [
    { decoys: [{ ...a, env: { 'A=': '' } }] },
    "decoys[0].env is { 'A=': '' }, but must be variables whose names",
  ],
  [{ decoys: [{ ...a, ignoresTerm: 'true' }] }, 'decoys[0].ignoresTerm is'],
  [{ decoys: [{ ...a, ignoreTerm: true }] }, 'decoys[0] has no field "ignoreTerm"'],
  [{ decoys: [{ ...a, parent: 'a' }] }, 'does not lead back'],
  [
    {
      decoys: [
        { ...a, parent: 'b' },
        { ...b, group: 'a' },
      ],
    },
    "decoys[1].group is 'a'",
  ],
  [
    {
      decoys: [
        { ...a, parent: 'b' },
        { ...b, zombie: true },
      ],
    },
    'a zombie has no children',
  ],
  [{ decoys: [{ ...a, run: true, stopped: true }] }, 'decoys[0].stopped cannot be combined'],
  [{ decoys: [{ ...a, ready: 'up' }] }, 'decoys[0].ready needs `run`'],
  [{ recycle: 'c' }, "recycle is 'c', but must be the name of a decoy: a"],
  [{ bystander: { argv: [] } }, 'bystander.argv'],
  [{ limits: { timeMs: 0 } }, 'limits.timeMs is 0'],
  [{ '\x1B[2J': 1 }, String.raw`no field "\u001b[2J"`],
] as const)('a wrong field is named: %$', ([change, message]) => {
  expect(() => checkScenario({ ...scenario, ...change })).toThrow(message);
});

test('parents come before their children', () => {
  const { decoys } = checkScenario({ ...scenario, decoys: [{ ...a, parent: 'b' }, b] });
  expect(decoys.map(({ name }) => name)).toEqual(['b', 'a']);
});

test('wrong options are refused before any sandbox is needed', async () => {
  const options = { scenario, command: ['true'] };
  await expect(sweep({ ...options, command: 'kill 1' as any })).rejects.toThrow('must be an array');
  await expect(sweep({ ...options, cwd: 'absent' })).rejects.toThrow('is no folder');
  await expect(sweep({ ...options, job: 1 } as any)).rejects.toThrow('no field "job"');
  await expect(assertNoHit({ ...options, accept: 'stale' as any })).rejects.toThrow('accept is');
});
