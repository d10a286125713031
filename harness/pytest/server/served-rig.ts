/** Serves a client's requests on one rig, be it a plain test's or an explored run's. */
import { planOf } from '../../core/declare/backend.ts';
import type { Hold, StandIn } from '../../core/declare/stand-in.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import { opNamed } from '../../core/seam/faults.ts';
import type { Seam } from '../../core/seam/seam.ts';
import { UsageError } from '../../support/errors.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { Backends } from './backends.ts';
import type { RemoteClient } from './client.ts';
import { type Handlers, NO_REPLY, type Reply, type ClientRequest } from './messages.ts';
import type { Values } from './values.ts';

interface Used {
  readonly seam: Seam;
  readonly standIn: StandIn<object, Record<string, Record<string, unknown>>>;
  /** Whether the client runs the operations. */
  readonly isClients: boolean;
}

/** A reply that is encoded only as it is sent, since its bytes go in that frame. */
export type Pending = () => Reply;

export abstract class ServedRig {
  readonly id: number;
  readonly rig: BaseRig;
  readonly values: Values;
  protected readonly client: RemoteClient;
  protected abstract readonly handlers: Handlers;
  readonly #backends: Backends;
  readonly #used = new Map<string | number, Used>();
  readonly #holds: Hold[] = [];
  /** By the call's number: the calls that the client may withdraw, and those that it is running. */
  readonly #withdrawals = new Map<number, (reason: unknown) => void>();
  readonly #running = new Map<number, (answer: ClientRequest) => void>();

  constructor(id: number, rig: BaseRig, client: RemoteClient, backends: Backends) {
    this.id = id;
    this.rig = rig;
    this.client = client;
    this.values = client.newValues();
    this.#backends = backends;
  }

  /** Whether the client is in the middle of one of its own operations. */
  protected get isClientRunning(): boolean {
    return this.#running.size > 0;
  }

  /** Gives a strand a reply that was not ready at once. */
  protected abstract deliver(strand: number, reply: Pending): void;

  /** Returns the reply if it is ready. Otherwise it will be delivered. */
  protected dispatch(request: ClientRequest, actor = request.actor): Pending | undefined {
    const { state } = this.rig;
    this.client.active = this;
    state.caller = { site: this.client.siteOf(request), actor };
    try {
      const handler = this.handlers[request.do] ?? this.#common[request.do];
      if (handler === undefined) throw new UsageError(`There is no request "${request.do}" here.`);
      const result = handler(request);
      if (!(result instanceof Promise))
        return result === NO_REPLY ? undefined : this.#value(result);
      result.then(
        (value) => this.deliver(request.strand, this.#value(value)),
        (error: unknown) => this.deliver(request.strand, this.#error(error)),
      );
      return undefined;
    } catch (error) {
      return this.#error(error);
    } finally {
      state.caller = undefined;
    }
  }

  #value(value: unknown): Pending {
    return () => ({ value: this.values.encode(value) });
  }

  #error(error: unknown): Pending {
    return () => ({ error: this.values.encodeError(error) });
  }

  readonly #common: Handlers = {
    use: (request) => this.#use(request),
    call: (request) => this.#call(request),
    answer: (request) => {
      this.#running.get(request['call'])!(request);
      return NO_REPLY;
    },
    withdraw: (request) => {
      this.#withdrawals.get(request['call'])?.(this.values.decodeError(request['error']));
      this.#running.get(request['call'])?.({ ...request, strand: request['call'] });
    },
    lever: (request) => this.#lever(request),
    reached: ({ hold }) => this.#holds[hold]!.reached,
    resume: ({ hold }) => this.#holds[hold]!.resume(),
    expect: ({ kind }) => this.rig.ledger.expect(kind),
    choose: ({ label, texts }) => {
      const { pacer, trace } = this.rig.state;
      const index = pacer.decider?.choose(label, texts.length) ?? 0;
      trace?.add(this.rig.state.origin(), `${label} = ${texts[index]}`);
      return index;
    },
    pauseFaults: ({ change }) => this.rig.pauseFaults(change),
    mode: () => this.rig.mode,
    record: ({ kind, message, role }) => {
      const { state } = this.rig;
      state.ledger.record(kind, message, [{ role, origin: state.origin() }]);
    },
  };

  async #use({ backend: key, declaration }: ClientRequest): Promise<object> {
    const backend = this.#backends.find(key, declaration);
    const standIn = (await this.rig.use(backend)) as Used['standIn'];
    const seam = this.rig.seams.find((it) => it.plan === planOf(backend))!;
    this.#used.set(key, { seam, standIn, isClients: typeof key === 'number' });
    const ops = [...seam.plan.ops.values()];
    return {
      mode: seam.side.mode,
      strict: this.rig.state.rules.strict,
      ops: ops.map((op) => op.name),
      releases: ops.filter((op) => op.closes.length > 0).map((op) => op.name),
      controls: Object.keys(seam.controls),
    };
  }

  #call(request: ClientRequest): unknown {
    const { backend, op: name, self, args, call, awaited } = request;
    const { seam, isClients } = this.#used.get(backend)!;
    const op = opNamed(seam.plan, name);
    const { api } = seam.parts!;
    const run = isClients
      ? () => this.#invoke(request)
      : (Reflect.get(api, op.member) as AnyFunction);
    const blocks = awaited || this.rig.state.pacer.explores || !seam.holds.isEmpty;
    const onStart = (withdraw: (reason: unknown) => void): void => {
      if (awaited) this.#withdrawals.set(call, withdraw);
    };
    const target = { run, self: api, newTarget: undefined, blocks, onStart };
    return seam.call(op, this.values.decode(self), this.values.decode(args) as unknown[], target);
  }

  /** The calling thread runs the operation, which may block while other threads make calls. */
  #invoke(request: ClientRequest): Promise<unknown> {
    const { call } = request;
    return new Promise((resolve, reject) => {
      this.#running.set(call, ({ value, error, strand }) => {
        // The verdict goes to whoever gave the answer.
        Object.assign(request, { strand });
        this.#running.delete(call);
        if (error) reject(this.values.decodeError(error));
        else resolve(this.values.decode(value));
      });
      this.deliver(request.strand, () => ({ invoke: true }));
    });
  }

  /** `fail`, `hold`, `mayFail`, `calls` or one of the backend's controls. */
  #lever({ backend, name, args, where }: ClientRequest): unknown {
    const { standIn } = this.#used.get(backend)!;
    const given = this.values.decode(args) as unknown[];
    if (where !== undefined) {
      const matches = (...called: unknown[]): unknown => this.client.ask('apply', where, called);
      Object.assign(given[1] as object, { where: matches });
    }
    const lever: unknown = Reflect.get(standIn, name);
    const result: unknown = typeof lever === 'function' ? lever(...given) : lever;
    return name === 'hold' ? this.#holds.push(result as Hold) - 1 : result;
  }
}
