import {
  copyFileSync,
  existsSync,
  readFileSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { runCommandLine } from '../../harness/cli/command-line.ts';
import { EVENT_LIMIT } from '../../harness/report/trace/format.ts';
import { readTrace } from '../../harness/viewer/read.ts';
import { scratchDir } from '../support/scratch.ts';
import { ACTS_ON_A_TERMINAL, HOSTILE, STORED_TRACE, storedTrace } from './support.ts';

const TEXT = readFileSync(STORED_TRACE, 'utf8');

function saved(contents: string | Buffer, name = 'a.trace.json') {
  const file = join(scratchDir(), name);
  writeFileSync(file, contents);
  return file;
}

function edited(edit: (trace: any) => unknown) {
  const trace = storedTrace();
  edit(trace);
  return saved(JSON.stringify(trace));
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe('reading a trace', () => {
  test('version 1 opens, with every field', async () => {
    expect(await readTrace(STORED_TRACE)).toEqual(storedTrace());
  });

  test.for([
    ['a byte-order mark', `\uFEFF${TEXT}`],
    ['CRLF', TEXT.replaceAll('\n', '\r\n')],
    ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
    ['fields of a later release', TEXT.replaceAll('{"step"', '{"later":1,"step"')],
    ['null for no value', TEXT.replaceAll('{"step"', '{"microtasks":null,"step"')],
  ] as const)('with %s it reads the same', async ([, contents]) => {
    expect(await readTrace(saved(contents))).toEqual(storedTrace());
  });

  test.for<[string, (trace: any) => unknown]>([
    ['its `format` is not', (it) => delete it.format],
    ['`version` is 2, and this stuntrig reads version 1', (it) => (it.version = 2)],
    ["version is '1'", (it) => (it.version = '1')],
    ['events is missing', (it) => delete it.events],
    ['events[2] is null, but must be an object', (it) => (it.events[2] = null)],
    ['events[1].actor is 99, but must be an index into actors', (it) => (it.events[1].actor = 99)],
    ['events[0].step is -1', (it) => (it.events[0].step = -1)],
    ["events[0].call is 'ran', but must be one of 'starts'", (it) => (it.events[0].call = 'ran')],
    ['events[0].handles[0] is 0.5', (it) => (it.events[0].handles = [0.5])],
    ['handles[0].released is 999', (it) => (it.handles[0].released = 999)],
    ['sites[0].source.lines[1] is 5', (it) => (it.sites[0].source.lines[1] = 5)],
    ['findings[0].evidence[0].role is []', (it) => (it.findings[0].evidence[0].role = [])],
    [
      'actors has 50001 entries; the limit is 50000',
      (it) => (it.actors = Array(EVENT_LIMIT + 1).fill('')),
    ],
  ])('it says: %s', async ([message, edit]) => {
    await expect(readTrace(edited(edit))).rejects.toThrow(message);
  });

  test('it names a file that is empty, cut short or too large', async () => {
    await expect(readTrace(saved(''))).rejects.toThrow(/a.trace.json: It is empty/);
    await expect(readTrace(saved(TEXT.slice(0, 900)))).rejects.toThrow(/not valid JSON on line \d/);
    const huge = saved(TEXT);
    truncateSync(huge, 2 ** 33);
    await expect(readTrace(huge)).rejects.toThrow(/larger than the limit of 128 MiB/);
  });
});

describe('stuntrig view', () => {
  async function view(...args: string[]) {
    const lines: string[] = [];
    for (const method of ['log', 'error'] as const) {
      vi.spyOn(console, method).mockImplementation((line) => void lines.push(line));
    }
    return { status: await runCommandLine(['view', ...args]), output: lines.join('\n') };
  }

  test('puts the page beside the trace, or where it is told', async () => {
    const file = saved(TEXT, "it's here.trace.json");
    const page = file.replace('.json', '.html');
    expect(await view(file)).toEqual({ status: 0, output: pathToFileURL(page).href });
    const elsewhere = join(scratchDir(), 'new', 'page.html');
    await view(file, '--out', elsewhere);
    expect(readFileSync(elsewhere, 'utf8')).toBe(readFileSync(page, 'utf8'));
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    await view(file, '--out', '-');
    expect(write).toHaveBeenCalledWith(readFileSync(page, 'utf8'));
  });

  test('takes the newest trace by default', async () => {
    const folder = scratchDir();
    vi.stubEnv('STUNTRIG_TRACE_DIR', folder);
    expect(await view()).toEqual({
      status: 1,
      output: expect.stringContaining('There is no trace'),
    });
    for (const [name, seconds] of Object.entries({ a: 1000, b: 3000, c: 2000 })) {
      copyFileSync(STORED_TRACE, join(folder, `${name}.trace.json`));
      utimesSync(join(folder, `${name}.trace.json`), seconds, seconds);
    }
    expect((await view()).output).toMatch(/b.trace.html$/);
  });

  test('never overwrites the trace', async () => {
    const file = saved(TEXT);
    expect((await view(file, '--out', file)).status).toBe(2);
    expect(readFileSync(file, 'utf8')).toBe(TEXT);
  });

  test('refuses a bad trace in plain text, and writes no page', async () => {
    const file = edited((it) => (it.omitted = HOSTILE.slice(-20)));
    const { status, output } = await view(file);
    expect([status, existsSync(file.replace('.json', '.html'))]).toEqual([1, false]);
    expect(output).toContain('omitted is');
    expect(output).not.toMatch(ACTS_ON_A_TERMINAL);
    expect((await view(join(scratchDir(), '\u001B[2J'))).output).toMatch(/\\u001b\[2J: ENOENT/);
  });
});
