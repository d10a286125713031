/** The plugins that the fake has, with what NIXL 1.5.2 says of them. */
import type { XferMemType, XferPluginInfo } from './api.ts';
import type { Plugins } from './engine.ts';

/** By NIXL's number for each, which the module uses. */
export const MEM_TYPES = { DRAM: 0, VRAM: 1, FILE: 4 } as const;

export function memTypeNumbered(number: number): XferMemType {
  return number === MEM_TYPES.DRAM ? 'DRAM' : number === MEM_TYPES.VRAM ? 'VRAM' : 'FILE';
}

/** In the order of their bits in the module. */
export const PLUGINS: readonly string[] = ['UCX', 'POSIX'];

/** Any other plugin gets a bit that no agent has. */
export function bitOf(plugin: string): number {
  return 1 << (PLUGINS.includes(plugin) ? PLUGINS.indexOf(plugin) : PLUGINS.length);
}

export function maskOf(plugins: Plugins): number {
  return plugins?.reduce((mask, plugin) => mask | bitOf(plugin), 0) ?? 0;
}

export function defaultsOf(plugin: string): XferPluginInfo | undefined {
  if (plugin === 'UCX') {
    const params = { ucx_devices: '', num_workers: '1', ucx_error_handling_mode: 'peer' };
    return { params, memTypes: ['DRAM', 'VRAM'] };
  }
  if (plugin !== 'POSIX') return undefined;
  const queues = { use_aio: 'false', use_uring: 'false', use_posix_aio: 'false' };
  const params = { ...queues, ios_pool_size: '65536', kernel_queue_size: '256' };
  return { params, memTypes: ['DRAM', 'FILE'] };
}
