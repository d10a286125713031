/**
 * The interfaces that only hold values. As in a browser, their attributes are getters of the
 * prototype: `for…in` lists them, and a spread copies none.
 */
import { LIMIT_NAMES } from './fake/limits.ts';
import { hiddenField } from './hidden-field.ts';

export type Interface = (new () => object) & { readonly prototype: object };

/** As in a browser, `new` throws. */
export function defineInterface(name: string, parent?: Interface): Interface {
  function refuse(): never {
    throw new TypeError(`${name}: Illegal constructor`);
  }
  // Unless the heir is a class, V8 gives each of its objects a new shape, which is slow.
  const Illegal = parent
    ? class extends parent {
        constructor() {
          super();
          refuse();
        }
      }
    : refuse;
  Object.defineProperty(Illegal.prototype, Symbol.toStringTag, { value: name, configurable: true });
  return Object.defineProperty(Illegal, 'name', { value: name }) as unknown as Interface;
}

// prettier-ignore
const ATTRIBUTES = {
  GPUSupportedLimits: LIMIT_NAMES,
  GPUAdapterInfo: [
    'vendor', 'architecture', 'device', 'description', 'subgroupMinSize', 'subgroupMaxSize',
    'isFallbackAdapter',
  ],
  GPUDeviceLostInfo: ['reason', 'message'],
  GPUCompilationInfo: ['messages'],
  GPUCompilationMessage: ['message', 'type', 'lineNum', 'linePos', 'offset', 'length'],
  GPUSupportedFeatures: ['size'],
  WGSLLanguageFeatures: ['size'],
};
const SET_METHODS = ['has', 'keys', 'values', 'entries', Symbol.iterator] as const;

type RecordName = keyof typeof ATTRIBUTES;

const SOURCE = hiddenField<Record<string, unknown>>();

function defineRecord(name: RecordName): Interface {
  const made = defineInterface(name);
  for (const key of ATTRIBUTES[name]) {
    Object.defineProperty(made.prototype, key, {
      get(this: object): unknown {
        return SOURCE.of(this)![key];
      },
      enumerable: true,
      configurable: true,
    });
  }
  if (!name.endsWith('Features')) return made;
  const methods = made.prototype as Record<PropertyKey, unknown>;
  for (const key of SET_METHODS) {
    methods[key] = function (this: object, item: string): unknown {
      return (SOURCE.of(this) as unknown as Set<string>)[key](item);
    };
  }
  methods['forEach'] = function (this: Set<string>, visit: () => void, self: unknown): void {
    for (const item of this) Reflect.apply(visit, self, [item, item, this]);
  };
  return made;
}

export const RECORDS = Object.fromEntries(
  Object.keys(ATTRIBUTES).map((name) => [name, defineRecord(name as RecordName)]),
) as Record<RecordName, Interface>;

/** It reads its attributes from `source`, which for features is a `Set`. */
export function recordOf<T extends object>(name: RecordName, source: T): Readonly<T> {
  return SOURCE.put(Object.create(RECORDS[name].prototype) as T, source as never);
}

/** The attributes of an adapter. A device has the same, with `info` as its `adapterInfo`. */
export interface AdapterOffer {
  readonly features: object;
  readonly limits: object;
  readonly info: object;
}

export function offerFields({
  features,
  limits,
  info,
}: AdapterOffer): Record<keyof AdapterOffer, object> {
  return {
    features: recordOf('GPUSupportedFeatures', features),
    limits: recordOf('GPUSupportedLimits', limits),
    info: recordOf('GPUAdapterInfo', info),
  };
}
