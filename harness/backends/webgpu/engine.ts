/** What the fake and Dawn both implement: the standard's methods, with peers as their results. */
import type { InjectedFault } from '../../backend.ts';
import type { WebGpuAdapterSpec, WebGpuDispatch } from './api.ts';
import type { GPUError } from './error.ts';
import type { Method } from './interfaces.ts';
import type { DeviceLoss, GpuPeer } from './peer.ts';

/** An error as the model sees it, on either side. */
export interface Raised {
  readonly device: GpuPeer;
  readonly problem: number;
  /** The object at fault, if one is. */
  readonly culprit: GpuPeer | undefined;
  readonly isCaptured: boolean;
  readonly message: string;
}

export interface EngineListener {
  raised(error: Raised): void;
  uncaptured(device: GpuPeer, error: GPUError): void;
  /** Once for each device, when its `loss` has been set. */
  lost(device: GpuPeer): void;
}

/** Gives an async method's result, or a promise of it, when the call has its turn. */
export type Finisher = () => unknown;

export interface WebGpuEngine {
  readonly gpu: GpuPeer;
  /** An async method does its first part now, and returns a `Finisher`. */
  call(self: GpuPeer, method: Method, args: unknown[]): unknown;
  mapState(buffer: GpuPeer): string;
  /** The next object that is made meets this problem. */
  inject(problem: number, cause: InjectedFault): void;
  lose(device: GpuPeer, loss: DeviceLoss): void;
  setMemory(bytes: number): void;
  memoryInUse(): number;
  bytesHeld(resource: GpuPeer): number;
  onDispatch(run: (dispatch: WebGpuDispatch) => void): void;
  setAdapter(spec: WebGpuAdapterSpec): void;
  close(): void;
}
