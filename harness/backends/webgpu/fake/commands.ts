/** What each command of an encoder requires, and what the model should record of it. */
import { peerFor, sizeOf } from '../arguments.ts';
import { BUFFER, COMMAND, TEXTURE } from '../codes.ts';
import type { MethodOp } from '../interfaces.ts';
import { peerOf } from '../peer.ts';
import type { Checks } from './checks.ts';
import type { BufferBinding } from './creations.ts';
import type { Dispatches } from './dispatches.ts';

/** The arguments of the model's `encode`: a command, then a source, an offset, a target and so on. */
type Encoded = readonly number[] | void;
type Rule = (this: Dispatches, c: Checks, ...args: never[]) => Encoded;

const ROW_BYTES = 256;

function restOf(c: Checks, buffer: unknown, offset: unknown, size: unknown): number {
  const whole = peerFor(c.self, buffer, 'buffer').fields['size'] as number;
  const rest = sizeOf('size', size, Math.max(0, whole - sizeOf('offset', offset, 0)));
  c.holds(rest % 4 === 0, 'the size is no multiple of 4');
  return rest;
}

function copyBufferToBuffer(c: Checks, ...args: unknown[]): Encoded {
  const [source, from, target, to, given] = peerOf(args[1])
    ? [args[0], 0, args[1], 0, args[2]]
    : args;
  const size = restOf(c, source, from, given);
  const read = c.range(source, BUFFER.COPY_SRC, from, size);
  const written = c.range(target, BUFFER.COPY_DST, to, size);
  c.holds(read !== written, 'the source and the destination are the same buffer');
  return [COMMAND.copy, read.id, sizeOf('offset', from), written.id, sizeOf('offset', to), size];
}

function texels(c: Checks, it: GPUTexelCopyBufferInfo, usage: number): void {
  c.range(it.buffer, usage, it.offset, 0, 1);
  c.holds((it.bytesPerRow ?? 0) % ROW_BYTES === 0, `bytesPerRow is no multiple of ${ROW_BYTES}`);
}

function attach(c: Checks, view: unknown): void {
  const kind = peerOf(view)?.kind === 'texture' ? 'texture' : 'textureView';
  c.use(view, kind, TEXTURE.RENDER_ATTACHMENT);
}

function beginComputePass(c: Checks, it?: GPUComputePassDescriptor): void {
  if (it?.timestampWrites) c.use(it.timestampWrites.querySet, 'querySet');
}

function beginRenderPass(c: Checks, it: GPURenderPassDescriptor): void {
  const colors = [...it.colorAttachments];
  c.atMost('maxColorAttachments', colors.length);
  c.holds(colors.some(Boolean) || !!it.depthStencilAttachment, 'the pass has no attachment');
  for (const color of colors) {
    if (color) attach(c, color.view);
    if (color?.resolveTarget) attach(c, color.resolveTarget);
  }
  if (it.depthStencilAttachment) attach(c, it.depthStencilAttachment.view);
  if (it.occlusionQuerySet) c.use(it.occlusionQuerySet, 'querySet');
  beginComputePass(c, it);
}

function setBindGroup(
  this: Dispatches,
  c: Checks,
  index: number,
  given: unknown,
  data: Iterable<number> = [],
  start = 0,
  length = Infinity,
): void {
  c.atMost('maxBindGroups', sizeOf('index', index) + 1);
  const group = given === null || given === undefined ? undefined : c.use(given, 'bindGroup');
  const offsets = ArrayBuffer.isView(data)
    ? [...(data as Uint32Array).subarray(start, start + length)]
    : [...data];
  const bound = ((group?.fields['buffers'] ?? []) as BufferBinding[]).map((it) => {
    if (!it.isDynamic) return it;
    const shift = offsets.shift();
    c.holds(shift !== undefined, 'there are too few dynamic offsets');
    const offset = it.offset + (shift ?? 0);
    const fits = offset + it.size <= (it.buffer.fields['size'] as number);
    c.holds(fits, 'a dynamic offset moves a binding out of its buffer');
    const sort = (it.buffer.fields['usage'] as number) & BUFFER.STORAGE ? 'Storage' : 'Uniform';
    c.aligned(`min${sort}BufferOffsetAlignment`, offset, it.buffer);
    return { ...it, offset };
  });
  c.holds(offsets.length === 0, 'there are too many dynamic offsets');
  this.bind(c.self, index, bound);
}

const drawIndirect =
  (bytes: number): Rule =>
  (c, buffer: unknown, offset: number) => {
    c.range(buffer, BUFFER.INDIRECT, offset, bytes);
    return [COMMAND.draw];
  };

/** A command that is not listed requires only that its encoder is open. */
export const COMMANDS: Partial<Record<MethodOp, Rule>> = {
  beginComputePass,
  beginRenderPass,
  copyBufferToBuffer,
  clearBuffer(c, buffer: unknown, offset: unknown, given: unknown) {
    const size = restOf(c, buffer, offset, given);
    const { id } = c.range(buffer, BUFFER.COPY_DST, offset, size);
    return [COMMAND.clear, 0, 0, id, sizeOf('offset', offset, 0), size];
  },
  copyBufferToTexture(c, source: GPUTexelCopyBufferInfo, target: GPUTexelCopyTextureInfo) {
    texels(c, source, BUFFER.COPY_SRC);
    c.use(target.texture, 'texture', TEXTURE.COPY_DST);
  },
  copyTextureToBuffer(c, source: GPUTexelCopyTextureInfo, target: GPUTexelCopyBufferInfo) {
    c.use(source.texture, 'texture', TEXTURE.COPY_SRC);
    texels(c, target, BUFFER.COPY_DST);
  },
  copyTextureToTexture(c, source: GPUTexelCopyTextureInfo, target: GPUTexelCopyTextureInfo) {
    c.use(source.texture, 'texture', TEXTURE.COPY_SRC);
    c.use(target.texture, 'texture', TEXTURE.COPY_DST);
  },
  resolveQuerySet(c, set: unknown, first: number, count: number, buffer: unknown, offset: number) {
    const queries = c.use(set, 'querySet').fields['count'] as number;
    c.holds(first < queries && first + count <= queries, 'the set has not that many queries');
    c.range(buffer, BUFFER.QUERY_RESOLVE, offset, 8 * count, ROW_BYTES);
  },
  pushDebugGroup: () => [COMMAND.pushGroup],
  popDebugGroup: () => [COMMAND.popGroup],
  setPipeline(c, pipeline: unknown) {
    const isCompute = c.self.kind === 'computePassEncoder';
    c.self.fields['pipeline'] = c.use(pipeline, isCompute ? 'computePipeline' : 'renderPipeline');
    return [COMMAND.setPipeline];
  },
  setBindGroup,
  dispatchWorkgroups(c, x: number, y?: number, z?: number) {
    const counts = [sizeOf('x', x), sizeOf('y', y, 1), sizeOf('z', z, 1)] as const;
    c.atMost('maxComputeWorkgroupsPerDimension', Math.max(...counts));
    return [COMMAND.dispatch, this.record(c.self, counts)];
  },
  dispatchWorkgroupsIndirect(c, given: unknown, offset: number) {
    const buffer = c.range(given, BUFFER.INDIRECT, offset, 12);
    return [COMMAND.dispatch, this.record(c.self, { buffer, offset })];
  },
  setIndexBuffer(c, buffer: unknown, format: string, offset: unknown, size: unknown) {
    c.range(buffer, BUFFER.INDEX, offset, size, format === 'uint16' ? 2 : 4);
  },
  setVertexBuffer(c, slot: number, buffer: unknown, offset: unknown, size: unknown) {
    c.atMost('maxVertexBuffers', sizeOf('slot', slot) + 1);
    if (buffer !== null && buffer !== undefined) c.range(buffer, BUFFER.VERTEX, offset, size);
  },
  draw: () => [COMMAND.draw],
  drawIndexed: () => [COMMAND.draw],
  drawIndirect: drawIndirect(16),
  drawIndexedIndirect: drawIndirect(20),
  executeBundles(c, bundles: Iterable<unknown>) {
    for (const bundle of bundles) c.use(bundle, 'renderBundle');
    return [COMMAND.resetPipeline];
  },
};
