/** The real side: a host process for each runtime. */
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { type SideContext, UsageError } from '../../../backend.ts';
import type { Deadlines, SessionPlan } from '../api.ts';
import { isRecord } from '../arguments.ts';
import {
  type CheckedReply,
  type Connection,
  DEFAULT_DEADLINES,
  type HostFault,
  type SessionEngine,
} from '../engine.ts';
import { type SessionSide, sideOver } from '../side.ts';
import { Client } from './client.ts';
import { locateHost, toCommand, usesExampleAdapter } from './host-command.ts';
import { HostProcess } from './host-process.ts';
import { HostLink } from './link.ts';
import { HostWatchdog } from './watchdog.ts';

/** Scripts and aliases reach the example's adapter in the protocol's `extensions`. */
function extended<T extends Readonly<Record<string, unknown>>>(carrier: T, stuntrig: object): T {
  const { extensions } = carrier;
  return { ...carrier, extensions: { ...(isRecord(extensions) ? extensions : {}), stuntrig } };
}

class RealSessionEngine implements SessionEngine {
  deadlines: Deadlines = DEFAULT_DEADLINES;
  readonly #context: SideContext;
  readonly #links = new Set<HostLink>();
  readonly #replies: CheckedReply[] = [];
  readonly #aliases = new Map<string, string>();
  /** Made for the first host. */
  #watchdog: HostWatchdog | undefined;

  constructor(context: SideContext) {
    this.#context = context;
  }

  /** An adapter may keep its history anywhere, so no two tests may ever share an id. */
  newId(): string {
    return `runtime-${randomUUID()}`;
  }

  async start(
    id: string,
    plan: SessionPlan,
    hostFault: HostFault | undefined,
  ): Promise<Connection> {
    const { sessionHost } = this.#context.settings;
    const command = plan.command === undefined ? locateHost(sessionHost) : toCommand(plan.command);
    const watchdog = (this.#watchdog ??= new HostWatchdog());
    const link = new HostLink(new HostProcess(command, watchdog), (it) =>
      this.#context.outside(it),
    );
    this.#links.add(link);

    const client = new Client(id, link, () => this.deadlines);
    const aliases = [...this.#aliases];
    const config = aliases.length > 0 ? extended(plan.config ?? {}, { aliases }) : plan.config;
    const baseDir = resolve(plan.baseDir ?? watchdog.folder);
    await client.start({ ...plan, config, baseDir }, hostFault);
    return {
      invoke: (request, injected) => {
        const reply = this.#replies.shift();
        return client.invoke(reply ? extended({ ...request }, { reply }) : request, injected);
      },
      stop: (injected) => client.stop(injected),
      crash: () => client.crash(),
    };
  }

  script(reply: CheckedReply): void {
    this.#needExampleAdapter('script');
    this.#replies.push(reply);
  }

  alias(id: string, target: string): boolean {
    this.#needExampleAdapter('alias');
    for (let at: string | undefined = target; at !== undefined; at = this.#aliases.get(at)) {
      if (at === id) return false;
    }
    this.#aliases.set(id, target);
    return true;
  }

  runningHosts(): number {
    return [...this.#links].filter((link) => link.host.isRunning).length;
  }

  async close(): Promise<void> {
    const graceMs = Math.min(this.deadlines.graceMs, DEFAULT_DEADLINES.graceMs);
    await Promise.all([...this.#links].map((link) => link.close(graceMs)));
    await this.#watchdog?.close();
  }

  #needExampleAdapter(control: string): void {
    if (usesExampleAdapter(this.#context.settings.sessionHost)) return;
    this.#context.fakeOnly(`a real host answers for itself, so \`${control}\` needs the fake`);
  }
}

export function openReal(context: SideContext): SessionSide {
  if (process.platform === 'win32') {
    throw new UsageError('Real session hosts need POSIX process groups. On Windows, use WSL.');
  }
  const { sessionHost } = context.settings;
  const host = usesExampleAdapter(sessionHost) ? "the example's adapter" : sessionHost;
  const usual = host === undefined ? '' : `, by default ${host}`;
  return sideOver(new RealSessionEngine(context), `sessions: real hosts${usual}`);
}
