/** Adapters, and what a device gets of what it asks for. */
import type { WebGpuAdapterSpec } from '../api.ts';
import { labelOf, sizeOf } from '../arguments.ts';
import type { Finisher } from '../engine.ts';
import { operationError } from '../error.ts';
import { GpuPeer } from '../peer.ts';
import { offerFields } from '../records.ts';
import {
  ADAPTER_FEATURES,
  ADAPTER_LIMITS,
  CORE_FEATURE,
  DEFAULT_LIMITS,
  type LimitName,
  type GpuLimits,
} from './limits.ts';
import type { WasmModel } from './wasm.ts';

const USUAL_FEATURES = new Set(ADAPTER_FEATURES);
const INFO = {
  vendor: 'stuntrig',
  architecture: 'fake',
  device: '',
  description: "stuntrig's fake of WebGPU",
  subgroupMinSize: 4,
  subgroupMaxSize: 4,
  isFallbackAdapter: false,
};

export function newAdapter({ features, limits }: WebGpuAdapterSpec): GpuPeer {
  const stated = Object.entries(limits ?? {}).filter(([, value]) => value !== undefined);
  const offer = offerFields({
    info: INFO,
    features: features ? new Set(features) : USUAL_FEATURES,
    limits: limits ? { ...ADAPTER_LIMITS, ...Object.fromEntries(stated) } : ADAPTER_LIMITS,
  });
  return new GpuPeer('adapter', 0, undefined, offer);
}

function grantLimits(offered: GpuLimits, asked: object): GpuLimits {
  let granted = DEFAULT_LIMITS;
  for (const [key, given] of Object.entries(asked)) {
    if (given === undefined) continue;
    const name = key as LimitName;
    const value = sizeOf(name, given);
    if (!Object.hasOwn(DEFAULT_LIMITS, name)) throw operationError(`There is no limit "${name}".`);
    const isAlignment = name.startsWith('min');
    const isBetter = (than: number): boolean => (isAlignment ? value < than : value > than);
    if (isBetter(offered[name]) || (isAlignment && (value & (value - 1)) !== 0)) {
      throw operationError(`The adapter's ${name} is ${offered[name]}, and ${value} was required.`);
    }
    if (isBetter(granted[name])) granted = { ...granted, [name]: value };
  }
  return granted;
}

export function requestDevice(
  model: WasmModel,
  adapter: GpuPeer,
  asked?: GPUDeviceDescriptor,
): Finisher {
  const { fields } = adapter;
  const features = new Set(Array.from(asked?.requiredFeatures ?? [], String));
  for (const feature of features) {
    if ((fields['features'] as Set<string>).has(feature)) continue;
    throw new TypeError(`The adapter has no feature "${feature}".`);
  }
  const limits = grantLimits(fields['limits'] as GpuLimits, asked?.requiredLimits ?? {});
  const label = labelOf(asked);
  return () => {
    if (fields['isConsumed']) throw operationError('The adapter has made its one device already.');
    fields['isConsumed'] = true;
    features.add(CORE_FEATURE);
    return model.openDevice(label, { features, limits, info: INFO });
  };
}
