/** The standard's interfaces and their methods. The classes and the declaration are made from it. */

const DEBUG = ['pushDebugGroup', 'popDebugGroup', 'insertDebugMarker'] as const;
const BINDING = [...DEBUG, 'setBindGroup', 'setImmediates', 'setPipeline'] as const;
// prettier-ignore
const DRAWING = [
  ...BINDING, 'setIndexBuffer', 'setVertexBuffer', 'draw', 'drawIndexed', 'drawIndirect',
  'drawIndexedIndirect',
] as const;

/** By the kind of handle, which is the interface's name without `GPU`. */
// prettier-ignore
export const METHODS = {
  gpu: ['requestAdapter', 'getPreferredCanvasFormat'],
  adapter: ['requestDevice'],
  device: [
    'destroy', 'createBuffer', 'createTexture', 'createSampler', 'importExternalTexture',
    'createBindGroupLayout', 'createPipelineLayout', 'createBindGroup', 'createShaderModule',
    'createComputePipeline', 'createRenderPipeline', 'createComputePipelineAsync',
    'createRenderPipelineAsync', 'createCommandEncoder', 'createRenderBundleEncoder',
    'createQuerySet', 'pushErrorScope', 'popErrorScope',
  ],
  queue: [
    'submit', 'onSubmittedWorkDone', 'writeBuffer', 'writeTexture', 'copyExternalImageToTexture',
  ],
  buffer: ['mapAsync', 'getMappedRange', 'unmap', 'destroy'],
  texture: ['createView', 'destroy'],
  querySet: ['destroy'],
  textureView: [],
  externalTexture: [],
  sampler: [],
  bindGroupLayout: [],
  pipelineLayout: [],
  bindGroup: [],
  shaderModule: ['getCompilationInfo'],
  computePipeline: ['getBindGroupLayout'],
  renderPipeline: ['getBindGroupLayout'],
  commandEncoder: [
    ...DEBUG, 'beginRenderPass', 'beginComputePass', 'copyBufferToBuffer', 'copyBufferToTexture',
    'copyTextureToBuffer', 'copyTextureToTexture', 'clearBuffer', 'resolveQuerySet', 'finish',
  ],
  computePassEncoder: [...BINDING, 'dispatchWorkgroups', 'dispatchWorkgroupsIndirect', 'end'],
  renderPassEncoder: [
    ...DRAWING, 'setViewport', 'setScissorRect', 'setBlendConstant', 'setStencilReference',
    'beginOcclusionQuery', 'endOcclusionQuery', 'executeBundles', 'end',
  ],
  renderBundleEncoder: [...DRAWING, 'finish'],
  commandBuffer: [],
  renderBundle: [],
  canvasContext: ['configure', 'unconfigure', 'getConfiguration', 'getCurrentTexture'],
} as const;

export type Kind = keyof typeof METHODS;
export const KINDS = Object.keys(METHODS) as Kind[];

/** What a device does by itself. Each is a call that the side makes, so a test can hold it. */
export type Notice = 'lost' | 'uncapturederror' | 'present';

/** An operation has its method's name, with the kind before it where that decides the effect. */
export type MethodOp = {
  [K in Kind]: {
    [M in (typeof METHODS)[K][number]]: M extends 'destroy' | 'finish' ? `${K}.${M}` : M;
  }[(typeof METHODS)[K][number]];
}[Kind];

const OPENS: Partial<Record<MethodOp, Kind>> = {
  requestAdapter: 'adapter',
  requestDevice: 'device',
  importExternalTexture: 'externalTexture',
  createView: 'textureView',
  getBindGroupLayout: 'bindGroupLayout',
  getCurrentTexture: 'texture',
  beginRenderPass: 'renderPassEncoder',
  beginComputePass: 'computePassEncoder',
  'commandEncoder.finish': 'commandBuffer',
  'renderBundleEncoder.finish': 'renderBundle',
};

// prettier-ignore
const ASYNC: readonly MethodOp[] = [
  'requestAdapter', 'requestDevice', 'createComputePipelineAsync', 'createRenderPipelineAsync',
  'popErrorScope', 'onSubmittedWorkDone', 'mapAsync', 'getCompilationInfo',
];

export interface Method {
  readonly name: string;
  readonly op: MethodOp;
  readonly opens: Kind | undefined;
  readonly isAsync: boolean;
}

export function methodOf(kind: Kind, name: string): Method {
  const op = (name === 'destroy' || name === 'finish' ? `${kind}.${name}` : name) as MethodOp;
  const created = /^create(.)(.*?)(?:Async)?$/.exec(name);
  const opens = OPENS[op] ?? (created ? created[1]!.toLowerCase() + created[2]! : undefined);
  return { name, op, opens: opens as Kind | undefined, isAsync: ASYNC.includes(op) };
}

export function classNameOf(kind: Kind): string {
  return kind === 'gpu' ? 'GPU' : `GPU${kind[0]!.toUpperCase()}${kind.slice(1)}`;
}
