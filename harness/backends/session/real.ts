/** The real side: a host process for each runtime. */
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import type { SideContext } from '../../core/side.ts';
import type { Deadlines, SessionPlan } from './api.ts';
import { isRecord } from './arguments.ts';
import { Client } from './client.ts';
import {
  type Connection,
  DEFAULT_DEADLINES,
  type Driver,
  type Mishap,
  type Reply,
} from './driver.ts';
import { locateHost, toCommand, usesExampleAdapter } from './host-command.ts';
import { HostProcess } from './host-process.ts';
import { Link } from './link.ts';
import { type SessionSide, sideOver } from './side.ts';
import { Watchdog } from './watchdog.ts';

/** Scripts and aliases reach the example's adapter in the protocol's `extensions`. */
function extended<T extends Readonly<Record<string, unknown>>>(carrier: T, stuntrig: object): T {
  const { extensions } = carrier;
  return { ...carrier, extensions: { ...(isRecord(extensions) ? extensions : {}), stuntrig } };
}

class RealDriver implements Driver {
  deadlines: Deadlines = DEFAULT_DEADLINES;
  readonly #context: SideContext;
  readonly #hosts = new Set<HostProcess>();
  readonly #replies: Reply[] = [];
  readonly #aliases = new Map<string, string>();
  /** Made for the first host. */
  #home: { readonly folder: string; readonly watchdog: Watchdog } | undefined;

  constructor(context: SideContext) {
    this.#context = context;
  }

  /** An adapter may keep its history anywhere, so no two tests may ever share an id. */
  newId(): string {
    return `runtime-${randomUUID()}`;
  }

  async start(id: string, plan: SessionPlan, mishap: Mishap | undefined): Promise<Connection> {
    const { sessionHost } = this.#context.settings;
    const command = plan.command === undefined ? locateHost(sessionHost) : toCommand(plan.command);
    const { folder, watchdog } = (this.#home ??= makeHome());
    const host = new HostProcess(command, watchdog);
    this.#hosts.add(host);
    void host.gone.then(() => this.#hosts.delete(host));

    const client = new Client(id, new Link(host), () => this.deadlines);
    const aliases = [...this.#aliases];
    const config = aliases.length > 0 ? extended(plan.config ?? {}, { aliases }) : plan.config;
    await client.start({ ...plan, config, baseDir: resolve(plan.baseDir ?? folder) }, mishap);
    return {
      invoke: (request, struck) => {
        const reply = this.#replies.shift();
        return client.invoke(reply ? extended({ ...request }, { reply }) : request, struck);
      },
      stop: (struck) => client.stop(struck),
      crash: () => client.crash(),
      isReachable: () => client.isReachable(),
    };
  }

  script(reply: Reply): void {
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
    return [...this.#hosts].filter((host) => host.isRunning).length;
  }

  async close(): Promise<void> {
    if (this.#home === undefined) return;
    const graceMs = Math.min(this.deadlines.graceMs, DEFAULT_DEADLINES.graceMs);
    for (const host of this.#hosts) host.closeInput();
    await Promise.all([...this.#hosts].map((host) => host.reap(graceMs)));
    await this.#home.watchdog.close();
    rmSync(this.#home.folder, { recursive: true, force: true });
  }

  #needExampleAdapter(control: string): void {
    if (usesExampleAdapter(this.#context.settings.sessionHost)) return;
    this.#context.fakeOnly(`a real host answers for itself, so \`${control}\` needs the fake`);
  }
}

function makeHome(): { folder: string; watchdog: Watchdog } {
  const folder = mkdtempSync(join(tmpdir(), 'stuntrig-sessions-'));
  return { folder, watchdog: new Watchdog(folder) };
}

export function openReal(context: SideContext): SessionSide {
  if (process.platform === 'win32') {
    throw new UsageError('Real session hosts need POSIX process groups. On Windows, use WSL.');
  }
  const { sessionHost } = context.settings;
  const host = usesExampleAdapter(sessionHost) ? "the example's adapter" : sessionHost;
  return sideOver(new RealDriver(context), `sessions: ${host ?? "each plan's command"}`);
}
