/** The server's loop, and the requests that belong to no rig. */
import { searchOrConfirm } from '../../check.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import { readSettings, usesHardware } from '../../core/settings.ts';
import { PlainRig } from '../../create-rig.ts';
import { decodeToken } from '../../explore/replay/token.ts';
import { combinedReport } from '../../report/search-report.ts';
import { TestTraces } from '../../report/trace/test-traces.ts';
import { UsageError } from '../../support/errors.ts';
import { Backends } from './backends.ts';
import type { RemoteClient } from './client.ts';
import { type Handlers, PROTOCOL_VERSION, type Reply, type ClientRequest } from './messages.ts';
import { DRIVER, ServedRun } from './served-run.ts';
import { ServedTest } from './served-test.ts';

export class Server {
  readonly #client: RemoteClient;
  readonly #backends: Backends;
  readonly #tests = new Map<number, ServedTest>();
  readonly #traces = new TestTraces();
  #lastRig = 0;

  constructor(client: RemoteClient) {
    this.#client = client;
    this.#backends = new Backends(client);
  }

  /** It ends only with the process. */
  async run(): Promise<never> {
    for (;;) {
      const request = this.#client.receive();
      const test = this.#tests.get(request.rig!);
      const reply = test ? test.serve(request) : this.#serve(request);
      if (request.do === 'close') this.#tests.delete(request.rig!);
      this.#client.send(reply instanceof Promise ? await reply : reply);
    }
  }

  async #serve(request: ClientRequest): Promise<Reply> {
    try {
      const handler = this.#handlers[request.do];
      if (handler === undefined) throw new UsageError(`"${request.do}" needs a rig that is open.`);
      if (request['env']) adoptEnvironment(request['env'], request['cwd']);
      return { to: DRIVER, value: await handler(request) };
    } catch (error) {
      return { to: DRIVER, error: this.#client.newValues().encodeError(error) };
    }
  }

  readonly #handlers: Handlers = {
    hello: () => {
      const { mode, backendModes = [], strict } = readSettings();
      const modes = Object.fromEntries(backendModes);
      return { protocol: PROTOCOL_VERSION, node: process.version, mode, modes, strict };
    },
    open: ({ options }) => {
      const id = ++this.#lastRig;
      const rig = new PlainRig(this.#client.newValues().decode(options) as object);
      this.#tests.set(id, new ServedTest(id, rig, this.#client, this.#backends));
      return id;
    },
    search: (request) => this.#search(request),
    /** Adds the name of a trace file to the text, if that has a recent failure's report in it. */
    trace: ({ text, test }) => {
      const error = { message: text };
      this.#traces.nameIn([error], test);
      return error.message;
    },
  };

  async #search({ options, token, test }: ClientRequest): Promise<object> {
    if (token !== undefined) decodeToken(token);
    const settings = { ...readSettings(), ...(token !== undefined && { replay: token }) };
    if (settings.replay !== undefined && usesHardware(settings)) {
      throw new UsageError(
        'A token of a Python search replays only on the fakes. Unset STUNTRIG_MODE.',
      );
    }
    const scenario = (rig: unknown): Promise<void> =>
      new ServedRun(++this.#lastRig, rig as BaseRig, this.#client, this.#backends).start();
    // Threads have no microtasks, so no step can land within another.
    const given = { sameTick: false, ...(this.#client.newValues().decode(options) as object) };
    const outcome = await searchOrConfirm(scenario, given, settings, { hint: test });
    const { runs, exhausted, summary, verdicts, warnings = [] } = outcome;
    const failures = verdicts.map(({ failure }) => failure);
    return { runs, exhausted, summary, warnings, failures, report: combinedReport(verdicts) };
  }
}

/** The settings are the client's of this moment, since a test may change them. */
function adoptEnvironment(env: Record<string, string>, cwd: string): void {
  for (const name of Object.keys(process.env)) if (/stuntrig/i.test(name)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
}
