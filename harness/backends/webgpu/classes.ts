/** The standard's classes and constants. They are the same for every rig and for both sides. */
import { BUFFER, COLOR_WRITE, MAP_MODE, SHADER_STAGE, TEXTURE } from './codes.ts';
import {
  GPUError,
  GPUInternalError,
  GPUOutOfMemoryError,
  GPUPipelineError,
  GPUUncapturedErrorEvent,
  GPUValidationError,
} from './error.ts';
import { classNameOf, type Kind, KINDS, methodOf, METHODS } from './interfaces.ts';
import { type GpuPeer, PEER, peerOf } from './peer.ts';
import { defineInterface, type Interface, RECORDS } from './records.ts';

// prettier-ignore
const ATTRIBUTES: Partial<Record<Kind, readonly string[]>> = {
  gpu: ['wgslLanguageFeatures'],
  adapter: ['features', 'limits', 'info'],
  device: ['features', 'limits', 'adapterInfo', 'queue', 'lost'],
  buffer: ['size', 'usage'],
  texture: [
    'width', 'height', 'depthOrArrayLayers', 'mipLevelCount', 'sampleCount', 'dimension', 'format',
    'usage', 'textureBindingViewDimension',
  ],
  querySet: ['type', 'count'],
  canvasContext: ['canvas'],
};
const UNLABELLED: readonly Kind[] = ['gpu', 'adapter', 'canvasContext'];

function defineKind(kind: Kind): Interface {
  const name = classNameOf(kind);
  const made = defineInterface(name, kind === 'device' ? EventTarget : undefined);
  const self = (front: unknown): GpuPeer => {
    const peer = peerOf(front);
    if (peer?.kind === kind) return peer;
    throw new TypeError(`Illegal invocation: the receiver is no ${name}.`);
  };
  const define = (key: string, member: PropertyDescriptor & ThisType<object>): void =>
    void Object.defineProperty(made.prototype, key, {
      ...member,
      enumerable: true,
      configurable: true,
    });
  const reader = (key: string): (() => unknown) =>
    function (this: object) {
      return self(this).fields[key];
    };

  for (const key of METHODS[kind]) {
    const method = methodOf(kind, key);
    const value = function (this: object, ...args: unknown[]): unknown {
      const peer = self(this);
      return peer.owner!.invoke(peer, this, method, args);
    };
    define(key, { value: Object.defineProperty(value, 'name', { value: key }), writable: true });
  }
  for (const key of ATTRIBUTES[kind] ?? []) define(key, { get: reader(key) });
  if (!UNLABELLED.includes(kind)) {
    define('label', {
      get: reader('label'),
      set(label: unknown) {
        self(this).fields['label'] = String(label);
      },
    });
  }
  if (kind === 'buffer') {
    define('mapState', {
      get() {
        return self(this).owner!.mapState(self(this));
      },
    });
  }
  if (kind === 'device') {
    define('onuncapturederror', {
      get: reader('onuncapturederror'),
      set(this: EventTarget, handler: unknown) {
        const isSet = typeof handler === 'function';
        self(this).fields['onuncapturederror'] = isSet ? handler : null;
        this[isSet ? 'addEventListener' : 'removeEventListener']('uncapturederror', callHandler);
      },
    });
  }
  return made;
}

function callHandler(this: { onuncapturederror(event: Event): unknown }, event: Event): void {
  this.onuncapturederror(event);
}

const CLASSES = Object.fromEntries(KINDS.map((kind) => [kind, defineKind(kind)])) as Record<
  Kind,
  Interface
>;

export function frontOf(peer: GpuPeer): object {
  const made = CLASSES[peer.kind];
  const front: unknown =
    peer.kind === 'device'
      ? Reflect.construct(EventTarget, [], made)
      : Object.create(made.prototype);
  return PEER.put(front as object, peer);
}

/** What a browser has on its global object. */
export const GLOBALS: Readonly<Record<string, unknown>> = {
  ...Object.fromEntries(KINDS.map((kind) => [classNameOf(kind), CLASSES[kind]])),
  ...RECORDS,
  GPUError,
  GPUValidationError,
  GPUOutOfMemoryError,
  GPUInternalError,
  GPUPipelineError,
  GPUUncapturedErrorEvent,
  GPUBufferUsage: BUFFER,
  GPUTextureUsage: TEXTURE,
  GPUMapMode: MAP_MODE,
  GPUShaderStage: SHADER_STAGE,
  GPUColorWrite: COLOR_WRITE,
};
