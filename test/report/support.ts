import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Rig, writeTrace } from 'stuntrig';
import type { TraceFile } from '../../harness/report/trace/format.ts';
import { scratchDir } from '../support/scratch.ts';

export const FIXTURES = fileURLToPath(new URL('fixtures/', import.meta.url));

/** As the first release wrote it. It is never edited, and its name keeps formatters away. */
export const STORED_TRACE = join(FIXTURES, 'version-1.trace');
export const storedTrace = (): TraceFile => JSON.parse(readFileSync(STORED_TRACE, 'utf8'));

/** Markup, quotes, shell syntax, a terminal's escapes and a reversal of the writing direction. */
export const HOSTILE =
  '</script><img src=x onerror=alert(1)>\'"`$(id)`$&\u001B[2J\r\n\u009B\u202E\b';
/** What no line of a report may hold. */
export const ACTS_ON_A_TERMINAL = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u;

export function traceFileOf(failure: Parameters<typeof writeTrace>[0]): string {
  return writeTrace(failure, join(scratchDir(), 'failure.trace.json'));
}

export function traceOf(failure: Parameters<typeof writeTrace>[0]): TraceFile {
  return JSON.parse(readFileSync(traceFileOf(failure), 'utf8'));
}

/** Every name that the user can give is hostile. */
export async function hostileRun(rig: Rig) {
  const { api, mayFail } = rig.resource('conn');
  mayFail();
  await rig.concurrently({
    [HOSTILE]: async () => {
      await rig.step(HOSTILE);
      rig.choose(HOSTILE, [HOSTILE]);
      await rig.word(HOSTILE).store(1);
      await (api.create as (argv: string[]) => Promise<unknown>)([HOSTILE]);
      throw new Error(HOSTILE);
    },
    rival() {},
  });
}

/** About `steps` steps with one fault half-way, which end in a use after a release. */
export const longRun = (steps: number, actors: number) => async (rig: Rig) => {
  const { api, mayFail, fail } = rig.resource('conn');
  const served = rig.word('served');
  const rounds = Math.ceil(steps / 4 / actors);
  mayFail();
  fail('use', { nth: Math.floor((rounds * actors) / 2) });
  const worker = async () => {
    for (let round = 0; round < rounds; round++) {
      const conn = await api.create();
      await api.use(conn).catch(() => {});
      await api.destroy(conn);
      if ((await served.add(1)) === rounds * actors - 1) await api.use(conn);
    }
  };
  const names = Array.from({ length: actors }, (_, at) => `worker ${at}`);
  await rig.concurrently(Object.fromEntries(names.map((name) => [name, worker])));
};

export const UNSHRUNK = { strategy: 'random', runs: 1, shrink: false, maxSteps: 60_000 } as const;
