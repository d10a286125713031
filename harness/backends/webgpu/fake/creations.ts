/** What each method that makes an object requires, and what the object keeps of its descriptor. */
import { required, sizeOf } from '../arguments.ts';
import { BUFFER, ROLE, TEXTURE } from '../codes.ts';
import type { MethodOp } from '../interfaces.ts';
import { type GpuPeer, peerOf } from '../peer.ts';
import type { Checks } from './checks.ts';
import { describeTexture } from './textures.ts';

export interface Creation {
  readonly role?: number;
  readonly bytes?: number;
  readonly usage?: number;
  readonly fields?: Record<string, unknown>;
}

export interface BufferBinding {
  readonly binding: number;
  readonly buffer: GpuPeer;
  readonly offset: number;
  readonly size: number;
  readonly isDynamic: boolean;
}

/** What a layout says of one binding. An automatic layout says nothing, since it comes from WGSL. */
interface Slot {
  readonly usage: number;
  readonly isDynamic: boolean;
}

const QUERY_LIMIT = 4096;
const QUERY_BYTES = 8;

function slotOf({ buffer, texture, storageTexture }: GPUBindGroupLayoutEntry): Slot {
  const isDynamic = buffer?.hasDynamicOffset === true;
  if (buffer) {
    const isUniform = (buffer.type ?? 'uniform') === 'uniform';
    return { usage: isUniform ? BUFFER.UNIFORM : BUFFER.STORAGE, isDynamic };
  }
  if (storageTexture) return { usage: TEXTURE.STORAGE_BINDING, isDynamic };
  return { usage: texture ? TEXTURE.TEXTURE_BINDING : 0, isDynamic };
}

function bindBuffer(
  c: Checks,
  binding: number,
  given: GPUBufferBinding,
  slot: Slot | undefined,
): BufferBinding {
  const buffer = c.range(given.buffer, slot?.usage ?? 0, given.offset, given.size, 1);
  const offset = sizeOf('offset', given.offset, 0);
  const size = sizeOf('size', given.size, (buffer.fields['size'] as number) - offset);
  const usage = slot?.usage ?? (buffer.fields['usage'] as number);
  const sort = usage & BUFFER.STORAGE ? 'Storage' : 'Uniform';
  c.holds((usage & (BUFFER.STORAGE | BUFFER.UNIFORM)) !== 0, 'a buffer is not for binding');
  c.holds(size !== 0, 'a binding is empty');
  c.holds((usage & BUFFER.UNIFORM) !== 0 || size % 4 === 0, 'a storage binding has part of a word');
  c.atMost(`max${sort}BufferBindingSize`, size);
  c.aligned(`min${sort}BufferOffsetAlignment`, offset, buffer);
  return { binding, buffer, offset, size, isDynamic: slot?.isDynamic === true };
}

function createBindGroup(c: Checks, { layout, entries }: GPUBindGroupDescriptor): Creation {
  const slots = c.use(layout, 'bindGroupLayout').fields['slots'] as Map<number, Slot> | undefined;
  const given = [...required('entries', entries)];
  const buffers: BufferBinding[] = [];
  for (const { binding, resource } of given) {
    const slot = slots?.get(binding);
    const kind = peerOf(required('resource', resource))?.kind;
    if (kind === undefined || kind === 'buffer') {
      const range = (kind ? { buffer: resource } : resource) as GPUBufferBinding;
      buffers.push(bindBuffer(c, binding, range, slot));
    } else if (kind === 'sampler' || kind === 'externalTexture') {
      c.use(resource, kind);
    } else {
      c.use(resource, kind === 'texture' ? kind : 'textureView', slot?.usage);
    }
  }
  const fits = slots?.size === given.length && given.every((it) => slots.has(it.binding));
  c.holds(slots === undefined || fits, 'the entries are not those of the layout');
  return { fields: { buffers: buffers.toSorted((a, b) => a.binding - b.binding) } };
}

function pipeline(
  c: Checks,
  { layout }: GPUPipelineDescriptorBase,
  stage: GPUProgrammableStage,
  fragment?: GPUProgrammableStage,
): Creation {
  const groups =
    required('layout', layout) === 'auto'
      ? undefined
      : c.use(layout, 'pipelineLayout').fields['groups'];
  const { module, entryPoint, constants } = required('The stage', stage);
  const { code } = c.use(module, 'shaderModule').fields;
  if (fragment) c.use(fragment.module, 'shaderModule');
  return { fields: { groups, program: { code, entryPoint, constants: { ...constants } } } };
}

const computePipeline = (c: Checks, it: GPUComputePipelineDescriptor): Creation =>
  pipeline(c, it, it.compute);
const renderPipeline = (c: Checks, it: GPURenderPipelineDescriptor): Creation =>
  pipeline(c, it, it.vertex, it.fragment);

export const CREATIONS: Partial<Record<MethodOp, (c: Checks, argument: never) => Creation>> = {
  createTexture: (c, it: GPUTextureDescriptor) => ({
    role: ROLE.resource,
    ...describeTexture(c, it),
  }),
  createView(c, it: GPUTextureViewDescriptor | undefined) {
    c.usePeer(c.self, it?.usage);
    return { usage: it?.usage || (c.self.fields['usage'] as number) };
  },
  createQuerySet(c, it: GPUQuerySetDescriptor) {
    const [type, count] = [required('type', it.type), sizeOf('count', it.count)];
    if (type === 'timestamp' && !(c.self.fields['features'] as Set<string>).has('timestamp-query'))
      throw new TypeError('A timestamp query set needs the feature "timestamp-query".');
    c.holds(count <= QUERY_LIMIT, `a query set has at most ${QUERY_LIMIT} queries`);
    return { role: ROLE.resource, bytes: count * QUERY_BYTES, fields: { type, count } };
  },
  createSampler: () => ({}),
  importExternalTexture: () => ({}),
  createShaderModule: (_c, it: GPUShaderModuleDescriptor) => ({
    fields: { code: required('code', it.code) },
  }),
  createBindGroupLayout(c, it: GPUBindGroupLayoutDescriptor) {
    const entries = [...required('entries', it.entries)];
    const slots = new Map(entries.map((entry) => [entry.binding, slotOf(entry)]));
    c.holds(slots.size === entries.length, 'two entries have the same binding');
    return { fields: { slots } };
  },
  getBindGroupLayout(c, index: number) {
    c.usePeer(c.self);
    c.atMost('maxBindGroups', sizeOf('index', index) + 1);
    const groups = c.self.fields['groups'] as unknown[] | undefined;
    return { fields: { slots: groups?.[index] } };
  },
  createPipelineLayout(c, it: GPUPipelineLayoutDescriptor) {
    const layouts = [...required('bindGroupLayouts', it.bindGroupLayouts)];
    c.atMost('maxBindGroups', layouts.length);
    const groups = layouts.map((each) => each && c.use(each, 'bindGroupLayout').fields['slots']);
    return { fields: { groups } };
  },
  createBindGroup,
  createComputePipeline: computePipeline,
  createComputePipelineAsync: computePipeline,
  createRenderPipeline: renderPipeline,
  createRenderPipelineAsync: renderPipeline,
  createCommandEncoder: () => ({ role: ROLE.encoder }),
  createRenderBundleEncoder: () => ({ role: ROLE.encoder }),
};
