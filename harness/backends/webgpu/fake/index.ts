import type { SideContext } from '../../../backend.ts';
import { sideOver, type WebGpuSide } from '../side.ts';
import { FakeWebGpuEngine } from './engine.ts';

export function openFake(context: SideContext): WebGpuSide {
  return sideOver(context, (listener) => new FakeWebGpuEngine(listener), 'the WASM fake');
}
