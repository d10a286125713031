/** NVIDIA's cards, through the helper in native/nvml. They are numbered as nvidia-smi does. */
import { spawnSync } from 'node:child_process';
import { codeOf, messageOf } from '../../support/errors.ts';
import { timeText } from '../../support/text.ts';
import { locateBuilt } from '../addon.ts';
import { pciAddressOf } from '../devices/cards.ts';
import type { DeviceReading, MemoryHolder, MemoryReading } from './gauge.ts';

const DEFAULT_LIBRARY = 'libnvidia-ml.so.1';
/** Without persistence mode the driver starts each card afresh, which takes seconds. */
const LIMIT_MS = 60_000;

export function readNvml(library = DEFAULT_LIBRARY, limitMs = LIMIT_MS): MemoryReading {
  return { source: 'NVML', devices: runHelper(library, limitMs) };
}

function runHelper(library: string, limitMs: number): MemoryReading['devices'] {
  let helper;
  try {
    helper = locateBuilt('stuntrig-nvml');
  } catch (error) {
    return messageOf(error);
  }
  const { status, signal, error, stdout, stderr } = spawnSync(helper, [library], {
    encoding: 'utf8',
    timeout: limitMs,
    killSignal: 'SIGKILL',
  });
  if (error) {
    const timedOut = codeOf(error) === 'ETIMEDOUT';
    return timedOut ? `${library} gave no answer in ${timeText(limitMs)}` : error.message;
  }
  if (status !== 0) return signal ? `${library} crashed with ${signal}` : stderr.trim();
  const devices = parse(stdout);
  return devices.length > 0 ? devices : 'the driver has no device';
}

function parse(output: string): DeviceReading[] {
  const lines = [
    ...output.matchAll(/^(uuid|pci|memory|holder|no-memory|no-holders) (\d+) (.*)$/gm),
  ];
  const textsOf = (kind: string, device: number): string[] =>
    lines.filter((line) => line[1] === kind && Number(line[2]) === device).map((line) => line[3]!);
  return [...new Set(lines.map((line) => Number(line[2])))].map((device) => {
    const [totalBytes = 0, freeBytes = 0] = textsOf('memory', device).flatMap(numbersIn);
    const holders = textsOf('holder', device).map((text): MemoryHolder => {
      const [pid, usedBytes] = numbersIn(text);
      return { pid: pid!, usedBytes };
    });
    return {
      device,
      uuid: textsOf('uuid', device)[0] || undefined,
      pciAddress: pciAddressOf({ pciAddress: textsOf('pci', device)[0] }),
      memory: textsOf('no-memory', device)[0] ?? { totalBytes, freeBytes },
      holders: textsOf('no-holders', device)[0] ?? holders,
    };
  });
}

function numbersIn(text: string): number[] {
  return text.split(' ').map(Number);
}
