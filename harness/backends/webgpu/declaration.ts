/** The WebGPU backend as the seam sees it: handles, operations, faults and misuse. */
import {
  type Backend,
  defineBackend,
  lazySides,
  type OpDeclaration,
  type StandIn,
} from '../../backend.ts';
import type { WebGpuApi, WebGpuControls, WebGpuFaults } from './api.ts';
import { faultsOf, IDLE_LOSS } from './faults.ts';
import { type Kind, KINDS, methodOf, METHODS, type MethodOp } from './interfaces.ts';
import type { WebGpuInternals } from './internals.ts';

export type WebGpuStandIn = StandIn<WebGpuApi, WebGpuFaults, WebGpuControls>;

type GpuOp = OpDeclaration<unknown[], unknown, object, WebGpuControls, undefined, WebGpuInternals>;

const STRICT_ADDS: Partial<Record<MethodOp, string[]>> = {
  createBuffer: ['buffers and textures that are never destroyed'],
  createTexture: ['buffers and textures that are never destroyed'],
  pushErrorScope: ['error scopes that are never popped'],
  requestDevice: ['use of a lost device after recovery', 'validation errors that are only logged'],
};

/** It begins as it is made, and may then wait for calls that the test is holding. */
const ASYNC = { pacing: 'split', waits: true } as const;

const noteAsked: GpuOp['guard'] = (call) => {
  call.internals.misuse.noteAsked(call);
  return undefined;
};

function declare(kind: Kind, name: string): [keyof WebGpuFaults, GpuOp] {
  const { op, opens, isAsync } = methodOf(kind, name);
  // No other method names its receiver as in use: the standard allows most on a destroyed object,
  // and the model reports those that it does not.
  const declared: GpuOp = {
    ...(isAsync ? ASYNC : { sync: true }),
    ...(name === 'destroy' && { closes: 'this', idempotent: true }),
    ...(op === 'requestDevice' && { uses: 'this', inOrder: true }),
    opens,
    // A stack costs more than all the rest of a call, so the judge asks for those that it needs.
    site: false,
    faults: faultsOf(kind, op),
    strictAdds: STRICT_ADDS[op],
    guard: isAsync ? noteAsked : undefined,
    observe(call, outcome) {
      const { misuse } = call.internals;
      if (opens && outcome.status === 'fulfilled') misuse.noteOpened(call, outcome.value);
      if (op === 'pushErrorScope' && outcome.status === 'fulfilled') misuse.noteScope(call);
      if (name === 'destroy') misuse.noteChanged(call, 'destroyed');
      return misuse.take(call);
    },
  };
  return [op, declared];
}

const NOTICE: GpuOp = { ...ASYNC, site: false, faults: {} };
const PRESENT: GpuOp = {
  ...NOTICE,
  site: true,
  observe: (call) => call.internals.misuse.noteChanged(call, 'presented'),
};

/** WebGPU: a WASM fake, or in hardware mode Dawn. */
export const webgpuBackend: Backend<WebGpuApi, WebGpuFaults, WebGpuControls> = defineBackend<
  WebGpuApi,
  WebGpuFaults,
  WebGpuControls,
  undefined,
  WebGpuInternals
>({
  name: 'webgpu',
  routed: true,
  handles: {
    ...Object.fromEntries(KINDS.map((kind) => [kind, { collected: true }])),
    device: { collected: true, events: { loss: IDLE_LOSS } },
  },
  ...lazySides({ fake: () => import('./fake/index.ts'), real: () => import('./real/index.ts') }),
  review: ({ internals }, moment) => (moment === 'ended' ? internals.leftovers() : undefined),
  ops: {
    ...Object.fromEntries(KINDS.flatMap((kind) => METHODS[kind].map((it) => declare(kind, it)))),
    lost: NOTICE,
    uncapturederror: NOTICE,
    present: PRESENT,
  } as never,
});
