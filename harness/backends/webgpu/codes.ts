/** The numbers of docs/reference/abi/webgpu.md, and the standard's own flags. */

function numbered<const Name extends string>(...names: Name[]): Readonly<Record<Name, number>> {
  return Object.fromEntries(names.map((name, index) => [name, index])) as Record<Name, number>;
}

function flags<const Name extends string>(...names: Name[]): Readonly<Record<Name, number>> {
  const entries = names.map((name, bit) => [name, 1 << bit]);
  return Object.freeze(Object.fromEntries(entries) as Record<Name, number>);
}

// prettier-ignore
export const PROBLEM = numbered(
  'none', 'invalid', 'destroyed', 'mapped', 'pending', 'foreign', 'submitted', 'usage', 'range',
  'alignment', 'limit', 'rule', 'ended', 'locked', 'noPipeline', 'debugGroups', 'outOfMemory',
  'internal', 'aborted',
);
export const CHECK = numbered('use', 'range', 'limit', 'aligned', 'broken');
export const ROLE = numbered('plain', 'resource', 'encoder');
// prettier-ignore
export const COMMAND = numbered(
  'other', 'copy', 'clear', 'dispatch', 'draw', 'setPipeline', 'resetPipeline', 'pushGroup',
  'popGroup',
);
export const FILTERS = ['validation', 'out-of-memory', 'internal'] as const;
export const MAP_STATES = ['unmapped', 'pending', 'mapped'] as const;
export const NO_SCOPE = -2;
export const NO_MAPPING = -2;
export const PAGE_BYTES = 65_528;

// prettier-ignore
export const BUFFER = flags(
  'MAP_READ', 'MAP_WRITE', 'COPY_SRC', 'COPY_DST', 'INDEX', 'VERTEX', 'UNIFORM', 'STORAGE',
  'INDIRECT', 'QUERY_RESOLVE',
);
// prettier-ignore
export const TEXTURE = flags(
  'COPY_SRC', 'COPY_DST', 'TEXTURE_BINDING', 'STORAGE_BINDING', 'RENDER_ATTACHMENT',
  'TRANSIENT_ATTACHMENT',
);
export const MAP_MODE = flags('READ', 'WRITE');
export const SHADER_STAGE = flags('VERTEX', 'FRAGMENT', 'COMPUTE');
export const COLOR_WRITE = Object.freeze({ ...flags('RED', 'GREEN', 'BLUE', 'ALPHA'), ALL: 15 });
