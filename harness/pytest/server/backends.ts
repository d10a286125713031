/** The backends that a client can use: the built-in ones by name, and those that it declares. */
import BUILT_IN from '../../backends/index.ts';
import { type Backend, defineBackend, type LooseContext } from '../../core/declare/backend.ts';
import { UsageError } from '../../support/errors.ts';
import { listOf } from '../../support/text.ts';
import { mapFields } from '../../support/values.ts';
import type { RemoteClient } from './client.ts';
import { transferFor } from './transfer.ts';

export type AnyBackend = Backend<unknown, unknown, unknown>;

/** The hooks whose first argument is a call's context. The others get plain arguments. */
const TAKES_CALL = new Set([
  'guard',
  'observe',
  'effect',
  'applies',
  'readOnly',
  'dependsOn',
  'touches',
]);

export class Backends {
  readonly #client: RemoteClient;
  readonly #declared = new Map<number, AnyBackend>();
  readonly #transfer: AnyBackend;

  constructor(client: RemoteClient) {
    this.#client = client;
    this.#transfer = transferFor(client);
  }

  /** A name is a built-in backend's. The first use of a number comes with its declaration. */
  find(key: string | number, declaration?: Record<string, unknown>): AnyBackend {
    if (key === 'transfer') return this.#transfer;
    if (typeof key === 'string') return builtIn(key);
    if (declaration) this.#declared.set(key, this.#define(declaration));
    return this.#declared.get(key)!;
  }

  /** The client runs the operations itself, so a side here is only the list of their names. */
  #define({ hasReal, ...declaration }: Record<string, unknown>): AnyBackend {
    const side = (): object => mapFields(declaration['ops'] as object, () => () => {});
    const hooked = this.#withHooks(declaration, '') as object;
    return defineBackend({ ...hooked, fake: side, real: hasReal ? side : undefined } as never);
  }

  #withHooks(json: unknown, field: string): unknown {
    if (typeof json !== 'object' || json === null) return json ?? undefined;
    if (Array.isArray(json)) return json.map((item) => this.#withHooks(item, field));
    if (!('$' in json)) return mapFields(json, (value, key) => this.#withHooks(value, key));
    const id: unknown = Reflect.get(json, 'id');
    const apply = (...args: unknown[]): unknown => this.#client.ask('apply', id, args);
    if (field === 'cleanup') return (_api: unknown, handle: unknown) => apply(handle);
    if (!TAKES_CALL.has(field)) return apply;
    return ({ self, args }: LooseContext, ...rest: unknown[]) => apply(self, args, ...rest);
  }
}

function builtIn(name: string): AnyBackend {
  if (Object.hasOwn(BUILT_IN, name)) return BUILT_IN[name as keyof typeof BUILT_IN].backend;
  const names = listOf(Object.keys(BUILT_IN));
  throw new UsageError(`There is no built-in backend "${name}". There are: ${names}.`);
}
