/** Ways to get session.ts and adapter.mjs wrong. */
import type { MutantsOptions } from 'stuntrig';
import { aliasResumes, allAtOnce, BOUNDS, emptyListClears, type Sdk } from './scenarios.ts';

const SESSION = {
  file: new URL('session.ts', import.meta.url),
  load: (path: string) => import(path) as Promise<Sdk>,
};

/** A real host takes a while to start on a busy machine. */
const timeoutMs = 30_000;

export const RACES_AND_CLEANUPS: MutantsOptions<Sdk> = {
  ...SESSION,
  scenario: allAtOnce,
  explore: BOUNDS,
  mutants: [
    {
      name: 'a cancel whose stop fails still marks the session cancelled',
      find: "is safe.\n      this.#status = 'failed';",
      replace: "is safe.\n      this.#status = status === 'cancelled' ? status : 'failed';",
      kind: 'leak',
    },
    {
      name: 'stop is allowed during a turn',
      find: 'if (this.#turn && !this.#closing) throw',
      replace: 'if (false) throw',
      kind: 'release-in-use',
    },
    {
      name: 'a turn can start while a stop or a cancel is pending',
      find: 'if (this.#closing) throw',
      replace: 'if (false) throw',
      kind: 'use-after-release',
    },
    {
      name: 'the closing flag stays set after a failure',
      find: '.finally(() => (this.#closing = undefined))',
      replace: '.then(() => (this.#closing = undefined))',
      kind: 'leak',
    },
    {
      name: "a cleanup's error replaces the turn's",
      find: '[Symbol.asyncDispose]().catch(ignore);',
      replace: '[Symbol.asyncDispose]();',
      kind: 'assertion',
    },
    {
      name: 'two cancels stop twice',
      find: "await this.#close('cancelled');",
      replace:
        "await (this.#closing = this.#stopRuntime('cancelled')).finally(() => (this.#closing = undefined));",
      kind: 'assertion',
    },
    {
      name: 'cancel never stops',
      find: "await this.#close('cancelled');",
      replace: "this.#status = 'cancelled';",
      kind: 'leak',
    },
    {
      name: 'a start that finishes after the abort is forgotten',
      find: 'starting.then((runtime) => persist(() => api.stop(runtime)))',
      replace: 'starting',
      kind: 'leak',
    },
    {
      name: 'a failed session refuses stop',
      find: 'async stop(): Promise<void> {',
      replace:
        "async stop(): Promise<void> { if (this.#status === 'failed') throw new SessionRefused();",
      kind: 'leak',
    },
  ],
};

export const TRANSCRIPT: MutantsOptions<Sdk> = {
  ...SESSION,
  scenario: emptyListClears,
  timeoutMs,
  mutants: [
    {
      name: 'an empty message list does not clear the transcript',
      find: 'Array.isArray(messages) &&',
      replace: 'Array.isArray(messages) && messages.length > 0 &&',
      kind: 'assertion',
    },
  ],
};

/** The adapter is a real host, so this runs on the real side in either mode. */
export const ADAPTER: MutantsOptions<string> = {
  file: new URL('adapter.mjs', import.meta.url),
  mode: 'hardware',
  scenario: aliasResumes,
  timeoutMs,
  mutants: [
    {
      name: 'existence is checked before the alias is resolved',
      find: 'existsSync(this.#history)',
      replace: 'existsSync(fileOf(baseDir, givenId))',
      kind: 'assertion',
    },
  ],
};
