/** The replay command as Windows gets it. No PowerShell runs here. */
import { expect, test } from 'vitest';
import { fileArgument, replayCommand } from '../../harness/report/replay-command.ts';
import { HOSTILE } from './support.ts';

const commandFor = (name: string) =>
  replayCommand({ STUNTRIG_REPLAY: 'v1.x' }, { file: 'a.test.ts', test: name }, 'powershell');

test('the variable is set for the run, and removed after it', () => {
  expect(commandFor('two requests')).toBe(
    `$env:STUNTRIG_REPLAY='v1.x'; npx vitest run a.test.ts -t "^two requests$"; $env:STUNTRIG_REPLAY=$null`,
  );
});

test.for([HOSTILE, 'one', '$HOME `a` "b" “c”', '%PATH% !x! a&b|c', 'ends in \\', '\\$', 'a > b'])(
  'the filter selects %j, with nothing that either shell would act on',
  (name) => {
    const filter = / -t "(.*)"; /.exec(commandFor(name))![1]!;
    expect(filter.slice(0, -1)).not.toMatch(/[$`"“”%!]/);
    expect(filter).toContain(' ');
    const matching = [name, `not ${name}`, `${name} `].filter((it) => new RegExp(filter).test(it));
    expect(matching).toEqual([name]);
  },
);

test.for([
  ['test/a.test.ts', 'test/a.test.ts'],
  ["my pool's.test.ts", `"my pool's.test.ts"`],
  ["it's $HOME.test.ts", `'it''s $HOME.test.ts'`],
  ['@a,b.test.ts', '"@a,b.test.ts"'],
  ['-a.test.ts', '"./-a.test.ts"'],
])('the file %s is the word %s', ([file, word]) => {
  expect(fileArgument(file!, 'powershell')).toBe(word);
});
