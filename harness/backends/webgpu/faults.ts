/**
 * The fault model. A machine may have no adapter or refuse a device, an allocation may find the
 * memory full, a pipeline may not compile, and a device may be lost at any time.
 *
 * A loss is a fault of each call on a device or its queue, and of a map. It is also an event that a
 * search may place between any two steps. Among an encoder's commands it would change nothing.
 */
import { type FaultDeclaration, InjectedFault } from '../../backend.ts';
import type { WebGpuControls } from './api.ts';
import { causedBy, GPUPipelineError, operationError } from './error.ts';
import type { Kind, MethodOp } from './interfaces.ts';
import type { WebGpuInternals } from './internals.ts';
import { type GpuPeer, peerOf } from './peer.ts';

type Fault = FaultDeclaration<unknown[], unknown, WebGpuControls, undefined, WebGpuInternals>;

const LOSABLE: readonly Kind[] = ['device', 'queue', 'shaderModule'];

export const IDLE_LOSS = {
  fire({ handle }: { readonly handle: unknown }): void {
    const device = peerOf(handle)!;
    device.owner!.lose(device, new InjectedFault('device', 'loss'));
  },
};

const whileAlive: Fault = { applies: ({ self }) => peerOf(self)!.device.loss === undefined };

function loss(op: MethodOp, name: string, fields: Fault): Fault {
  const effect: Fault['effect'] = ({ self }) => {
    const peer = peerOf(self)!;
    // For an adapter, it is the device that it has just made.
    const device =
      peer.kind === 'adapter' ? (peer.fields['made'] as GpuPeer | undefined) : peer.device;
    if (device) peer.owner!.lose(device, new InjectedFault(op, name));
  };
  return { ...whileAlive, silent: true, sameAs: 'device:emits loss', effect, ...fields };
}

function spoiling(op: MethodOp, name: string, problem: 'outOfMemory' | 'internal'): Fault {
  const effect: Fault['effect'] = ({ internals }) =>
    internals.inject(problem, new InjectedFault(op, name));
  return { ...whileAlive, silent: true, effect };
}

export function faultsOf(kind: Kind, op: MethodOp): Record<string, Fault> {
  const lost = loss(op, 'lost', { when: 'before' });
  switch (op) {
    case 'requestAdapter':
      return { noAdapter: { returns: () => null } };
    case 'requestDevice': {
      const error = (): unknown =>
        operationError('The device could not be created.', new InjectedFault(op, 'refused'));
      return { refused: { error }, lost: loss(op, 'lost', { when: 'after' }) };
    }
    case 'createBuffer':
    case 'createTexture':
    case 'createQuerySet':
      return { outOfMemory: spoiling(op, 'outOfMemory', 'outOfMemory'), lost };
    case 'createComputePipeline':
    case 'createRenderPipeline':
      return { failed: spoiling(op, 'failed', 'internal'), lost };
    case 'createComputePipelineAsync':
    case 'createRenderPipelineAsync': {
      const error = (): unknown =>
        causedBy(
          new GPUPipelineError('The pipeline could not be compiled.', { reason: 'internal' }),
          new InjectedFault(op, 'failed'),
        );
      return { failed: { ...whileAlive, error }, lost };
    }
    case 'mapAsync':
      return { lost, lostAfter: loss(op, 'lostAfter', { when: 'after' }) };
    default:
      return LOSABLE.includes(kind) && op !== 'device.destroy' ? { lost } : {};
  }
}
