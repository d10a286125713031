// NIXL's types of memory, and the two plugins that the fake has. A set of plugins is a mask.

export const DRAM = 0;
export const VRAM = 1;
export const FILE = 4;

export const UCX = 1;
export const POSIX = 2;

export function pluginsServing(memType: i32): i32 {
  if (memType === DRAM) return UCX | POSIX;
  return memType === VRAM ? UCX : POSIX;
}

export function firstOf(plugins: i32): i32 {
  return plugins & -plugins;
}
