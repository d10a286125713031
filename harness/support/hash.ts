/** Small hashes. Tokens store their results, so changing one means a new token version. */

export function mix(a: number, b: number): number {
  let hash = Math.imul(a ^ (a >>> 15), 0x2c1b3c6d) + b;
  hash = Math.imul(hash ^ (hash >>> 16), 0x297a2d39);
  return (hash ^ (hash >>> 15)) & 0x3fffffff;
}

export function hashText(text: string, seed = 1): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return mix(hash, text.length);
}

/** The same for texts that differ only in their numbers, such as `worker1` and `worker20`. */
export function hashShape(text: string, seed = 1): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 48 || code > 57) hash = Math.imul(hash ^ code, 0x01000193);
  }
  return mix(hash, 0);
}

const LOW = 2 ** 30;

/** Like `mix`, with 52 bits, for identities that must not collide. */
export function mixWide(wide: number, b: number): number {
  const low = wide % LOW;
  const high = Math.floor(wide / LOW);
  return (mix(mix(high, b), low + 1) & 0x3fffff) * LOW + mix(mix(low, b + 1), high);
}
