/** What the fake's adapter offers. It is what Dawn has on SwiftShader, so that runs can be confirmed. */

/** Each limit's default in the standard, then the adapter's if that is better. */
const TABLE = {
  // The model takes the first for its own check.
  maxBufferSize: [2 ** 28, 2 ** 30],
  maxTextureDimension1D: [8192, 16_384],
  maxTextureDimension2D: [8192],
  maxTextureDimension3D: [2048],
  maxTextureArrayLayers: [256, 2048],
  maxBindGroups: [4],
  maxBindGroupsPlusVertexBuffers: [24],
  maxImmediateSize: [64],
  maxBindingsPerBindGroup: [1000],
  maxDynamicUniformBuffersPerPipelineLayout: [8],
  maxDynamicStorageBuffersPerPipelineLayout: [4],
  maxSampledTexturesPerShaderStage: [16, 48],
  maxSamplersPerShaderStage: [16],
  maxStorageBuffersPerShaderStage: [8, 12],
  maxStorageBuffersInVertexStage: [8, 12],
  maxStorageBuffersInFragmentStage: [8, 12],
  maxStorageTexturesPerShaderStage: [4, 8],
  maxStorageTexturesInVertexStage: [4, 8],
  maxStorageTexturesInFragmentStage: [4, 8],
  maxUniformBuffersPerShaderStage: [12],
  maxUniformBufferBindingSize: [65_536],
  maxStorageBufferBindingSize: [2 ** 27, 2 ** 30],
  minUniformBufferOffsetAlignment: [256],
  minStorageBufferOffsetAlignment: [256],
  maxVertexBuffers: [8],
  maxVertexAttributes: [16],
  maxVertexBufferArrayStride: [2048],
  maxInterStageShaderVariables: [16, 30],
  maxColorAttachments: [8],
  maxColorAttachmentBytesPerSample: [32, 256],
  maxComputeWorkgroupStorageSize: [16_384, 32_768],
  maxComputeInvocationsPerWorkgroup: [256],
  maxComputeWorkgroupSizeX: [256],
  maxComputeWorkgroupSizeY: [256],
  maxComputeWorkgroupSizeZ: [64],
  maxComputeWorkgroupsPerDimension: [65_535],
};

export type LimitName = keyof typeof TABLE;
export type GpuLimits = Readonly<Record<LimitName, number>>;

export const LIMIT_NAMES = Object.keys(TABLE) as LimitName[];

function column(at: number): GpuLimits {
  return Object.fromEntries(LIMIT_NAMES.map((name) => [name, TABLE[name].at(at)])) as GpuLimits;
}

export const DEFAULT_LIMITS = column(0);
export const ADAPTER_LIMITS = column(-1);

export const CORE_FEATURE = 'core-features-and-limits';
// prettier-ignore
export const ADAPTER_FEATURES: readonly string[] = [
  CORE_FEATURE, 'bgra8unorm-storage', 'clip-distances', 'depth-clip-control',
  'depth32float-stencil8', 'float32-blendable', 'float32-filterable', 'indirect-first-instance',
  'rg11b10ufloat-renderable', 'subgroups', 'texture-component-swizzle', 'texture-compression-astc',
  'texture-compression-astc-sliced-3d', 'texture-compression-bc',
  'texture-compression-bc-sliced-3d', 'texture-compression-etc2', 'timestamp-query',
];
// prettier-ignore
export const LANGUAGE_FEATURES: ReadonlySet<string> = new Set([
  'packed_4x8_integer_dot_product', 'pointer_composite_access',
  'readonly_and_readwrite_storage_textures', 'unrestricted_pointer_parameters',
]);
