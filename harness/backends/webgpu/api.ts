/**
 * The public types. They name no WebGPU type, since a project may have none, the DOM's, or any
 * version of `@webgpu/types`: each is looked up among the globals that the project has.
 */
import type { FaultNames } from '../../backend.ts';

// oxlint-disable-next-line typescript/no-explicit-any -- without WebGPU's types, nothing is checked
type Unchecked = any;

type Standard<Name extends string> =
  typeof globalThis extends Record<Name, { prototype: infer Instance }> ? Instance : Unchecked;

/** A `GPU`, as `navigator.gpu` is. */
export type WebGpuApi = Standard<'GPU'>;

/** As much of an `HTMLCanvasElement` as a renderer needs. */
export interface WebGpuCanvas extends EventTarget {
  width: number;
  height: number;
  readonly clientWidth: number;
  readonly clientHeight: number;
  readonly style: Record<string, string>;
  getContext(type: 'webgpu'): Standard<'GPUCanvasContext'>;
  getContext(type: string): Standard<'GPUCanvasContext'> | null;
}

/** One dispatch of a compute pass, as the queue reaches it. */
export interface WebGpuDispatch {
  /** The pipeline's label. */
  readonly label: string;
  /** The WGSL of its module. */
  readonly code: string;
  readonly entryPoint: string | undefined;
  readonly constants: Readonly<Record<string, number>>;
  readonly workgroups: readonly [number, number, number];
  /** The bytes of a bound buffer's range. What the function writes there goes into the buffer. */
  readonly binding: (group: number, binding: number) => ArrayBuffer;
}

export interface WebGpuAdapterSpec {
  /** In place of the usual features. */
  readonly features?: readonly string[];
  /** The limits that differ from the usual ones. */
  readonly limits?: Readonly<Record<string, number>>;
}

type Allocating = 'createBuffer' | 'createTexture' | 'createQuerySet';
type Compiling = `create${'Compute' | 'Render'}Pipeline${'' | 'Async'}`;
// prettier-ignore
type OnlyLosable =
  | 'createSampler' | 'importExternalTexture' | 'createBindGroupLayout' | 'createPipelineLayout'
  | 'createBindGroup' | 'createShaderModule' | 'createCommandEncoder' | 'createRenderBundleEncoder'
  | 'pushErrorScope' | 'popErrorScope' | 'submit' | 'onSubmittedWorkDone' | 'writeBuffer'
  | 'writeTexture' | 'copyExternalImageToTexture' | 'getCompilationInfo';
// prettier-ignore
type Faultless =
  | 'device.destroy' | 'buffer.destroy' | 'texture.destroy' | 'querySet.destroy'
  | 'commandEncoder.finish' | 'renderBundleEncoder.finish' | 'getPreferredCanvasFormat'
  | 'getMappedRange' | 'unmap' | 'createView' | 'getBindGroupLayout' | 'pushDebugGroup'
  | 'popDebugGroup' | 'insertDebugMarker' | 'beginRenderPass' | 'beginComputePass'
  | 'copyBufferToBuffer' | 'copyBufferToTexture' | 'copyTextureToBuffer' | 'copyTextureToTexture'
  | 'clearBuffer' | 'resolveQuerySet' | 'setBindGroup' | 'setImmediates' | 'setPipeline'
  | 'dispatchWorkgroups' | 'dispatchWorkgroupsIndirect' | 'end' | 'setIndexBuffer'
  | 'setVertexBuffer' | 'draw' | 'drawIndexed' | 'drawIndirect' | 'drawIndexedIndirect'
  | 'setViewport' | 'setScissorRect' | 'setBlendConstant' | 'setStencilReference'
  | 'beginOcclusionQuery' | 'endOcclusionQuery' | 'executeBundles' | 'configure' | 'unconfigure'
  | 'getConfiguration' | 'getCurrentTexture' | 'lost' | 'uncapturederror' | 'present';

/** The names of each operation's faults. */
export interface WebGpuFaults
  extends
    Record<Allocating, FaultNames<'outOfMemory' | 'lost'>>,
    Record<Compiling, FaultNames<'failed' | 'lost'>>,
    Record<OnlyLosable, FaultNames<'lost'>>,
    Record<Faultless, object> {
  requestAdapter: FaultNames<'noAdapter'>;
  requestDevice: FaultNames<'refused' | 'lost'>;
  mapAsync: FaultNames<'lost' | 'lostAfter'>;
}

export interface WebGpuControls {
  /** Supplies `navigator.gpu`, the classes and the constants, until the rig closes. */
  intercept(): void;
  /** A canvas whose `getContext('webgpu')` works. */
  canvas(width?: number, height?: number): WebGpuCanvas;
  /** Loses the device, with the reason `unknown`. */
  loseDevice(device: Standard<'GPUDevice'>): void;
  /** The devices that have been handed out and are not lost, oldest first. */
  liveDevices(): Standard<'GPUDevice'>[];
  /** Sets how many bytes all buffers and textures may take together. */
  setMemory(bytes: number): void;
  /** How many they take now. */
  memoryInUse(): number;
  /** Gives the fake a function that stands for every dispatch. A real device runs the shader. */
  onDispatch(run: (dispatch: WebGpuDispatch) => void): void;
  /** Changes what later adapters offer. Fake only. */
  setAdapter(spec: WebGpuAdapterSpec): void;
}
