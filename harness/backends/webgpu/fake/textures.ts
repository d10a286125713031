/** A texture's attributes and its size. The fake keeps no texels. */
import { extentOf, required, sizeOf } from '../arguments.ts';
import type { Checks } from './checks.ts';

/** The standard's formats, each group with the feature that a device needs for it. */
const FORMATS: readonly (readonly [RegExp, string?])[] = [
  [/^(?:r|rg|rgba)(?:8[us](?:norm|int)|(?:16|32)(?:[us]int|float))$/],
  [/^(?:rgba8unorm-srgb|bgra8unorm(?:-srgb)?|rgb10a2u(?:int|norm)|(?:rgb9e5|rg11b10)ufloat)$/],
  [/^(?:stencil8|depth16unorm|depth24plus(?:-stencil8)?|depth32float)$/],
  [/^depth32float-stencil8$/, 'depth32float-stencil8'],
  [/^(?:r|rg|rgba)16[us]norm$/, 'texture-formats-tier1'],
  [/^bc\dh?-/, 'texture-compression-bc'],
  [/^(?:etc2|eac)-/, 'texture-compression-etc2'],
  [/^astc-/, 'texture-compression-astc'],
];

function checkFormat({ self }: Checks, format: string): void {
  const [pattern, feature] = FORMATS.find(([it]) => it.test(format)) ?? [];
  if (pattern === undefined) throw new TypeError(`There is no texture format "${format}".`);
  if (feature === undefined || (self.fields['features'] as Set<string>).has(feature)) return;
  throw new TypeError(`The format "${format}" needs the feature "${feature}".`);
}

/** Read off the format's name. A driver's padding is left out. */
function bytesPerTexel(format: string): number {
  const [, blockWidth, blockHeight] = /^astc-(\d+)x(\d+)/.exec(format) ?? [];
  if (blockWidth) return 16 / (Number(blockWidth) * Number(blockHeight));
  if (/^(?:bc[14]|etc2-rgb8|eac-r11)/.test(format)) return 0.5;
  if (/^(?:bc|etc2|eac|stencil8)/.test(format)) return 1;
  const [, channels = '', bits] = /^([rgba]+)(8|16|32)/.exec(format) ?? [];
  if (bits) return (channels.length * Number(bits)) / 8;
  return { depth16unorm: 2, 'depth32float-stencil8': 8 }[format] ?? 4;
}

export function describeTexture(
  checks: Checks,
  descriptor: GPUTextureDescriptor,
): { fields: Record<string, unknown>; bytes: number; usage: number } {
  const { dimension = '2d' } = descriptor;
  const format = required('format', descriptor.format);
  checkFormat(checks, format);
  const [width, height, depth] = extentOf(descriptor.size);
  const usage = sizeOf('usage', descriptor.usage);
  const mipLevelCount = sizeOf('mipLevelCount', descriptor.mipLevelCount, 1);
  const sampleCount = sizeOf('sampleCount', descriptor.sampleCount, 1);
  const longest = Math.max(width, height, dimension === '3d' ? depth : 1);
  const levels = dimension === '1d' ? 1 : Math.floor(Math.log2(longest)) + 1;

  checks.holds(usage !== 0, 'the usage is empty');
  checks.holds(width * height * depth > 0, 'the size is empty');
  checks.atMost(`maxTextureDimension${dimension.toUpperCase() as '1D' | '2D' | '3D'}`, longest);
  if (dimension === '2d') checks.atMost('maxTextureArrayLayers', depth);
  checks.holds(mipLevelCount > 0 && mipLevelCount <= levels, 'the size has not that many mips');
  checks.holds(sampleCount === 1 || sampleCount === 4, 'sampleCount must be 1 or 4');

  let texels = 0;
  for (let level = 0; level < Math.min(mipLevelCount, levels); level++) {
    const shrunk = (size: number): number => Math.max(1, size >> level);
    texels += shrunk(width) * shrunk(height) * (dimension === '3d' ? shrunk(depth) : depth);
  }
  const shape = { width, height, depthOrArrayLayers: depth, dimension, format };
  return {
    fields: { ...shape, mipLevelCount, sampleCount, usage },
    bytes: Math.ceil(texels * sampleCount * bytesPerTexel(format)),
    usage,
  };
}
