/** The model's problems in words. */
import { BUFFER, PROBLEM, TEXTURE } from '../codes.ts';
import type { GpuPeer } from '../peer.ts';
import { RULE_TEXTS } from './checks.ts';
import { LIMIT_NAMES, type GpuLimits } from './limits.ts';

function usageText(culprit: GpuPeer | undefined, usage: number): string {
  if (culprit === undefined) return 'the usage is empty, unknown, or no legal mix for mapping';
  if (usage === 0) return 'the mode must be either READ or WRITE';
  const flags = Object.entries(culprit.kind === 'buffer' ? BUFFER : TEXTURE);
  const names = flags.filter(([, flag]) => flag & usage).map(([name]) => name);
  return `${culprit.description} lacks the usage ${names.join(' | ')}`;
}

export function problemText(
  problem: number,
  device: GpuPeer,
  culprit: GpuPeer | undefined,
  detail: number,
): string {
  const it = culprit?.description ?? 'an object';
  switch (problem) {
    case PROBLEM.invalid:
      return `${it} is invalid because of an earlier error`;
    case PROBLEM.destroyed:
      return `${it} has been destroyed`;
    case PROBLEM.mapped:
      return `${it} is mapped`;
    case PROBLEM.pending:
      return `${it} has a map pending`;
    case PROBLEM.foreign: {
      const owner = `${culprit!.device.description}${culprit!.device.loss ? ', which is lost' : ''}`;
      return `${it} belongs to ${owner}, and not to ${device.description}`;
    }
    case PROBLEM.submitted:
      return `${it} has been submitted already`;
    case PROBLEM.usage:
      return usageText(culprit, detail);
    case PROBLEM.range:
      return `the range does not fit in the ${Number(culprit?.fields['size'])} bytes of ${it}`;
    case PROBLEM.alignment:
      return `an offset or a size in ${it} is no multiple of ${detail}`;
    case PROBLEM.limit: {
      const name = LIMIT_NAMES[detail]!;
      return `it exceeds the device's ${name} of ${(device.fields['limits'] as GpuLimits)[name]}`;
    }
    case PROBLEM.ended:
      return `${it} has ended`;
    case PROBLEM.locked:
      return `${it} has a pass that has not ended`;
    case PROBLEM.noPipeline:
      return `${it} has no pipeline`;
    case PROBLEM.debugGroups:
      return `the debug groups of ${it} do not balance`;
    case PROBLEM.outOfMemory:
      return 'the device is out of memory';
    case PROBLEM.internal:
      return 'the pipeline could not be compiled';
    default:
      return RULE_TEXTS[detail]!;
  }
}
