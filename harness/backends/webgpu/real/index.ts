import type { SideContext } from '../../../backend.ts';
import { sideOver, type WebGpuSide } from '../side.ts';
import { RealWebGpuEngine } from './engine.ts';
import { openDawn } from './library.ts';

export async function openReal(context: SideContext): Promise<WebGpuSide> {
  const dawn = await openDawn();
  return sideOver(
    context,
    (listener) => new RealWebGpuEngine(dawn.gpu, listener, context),
    dawn.description,
  );
}
