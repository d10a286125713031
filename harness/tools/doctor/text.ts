import type { MemoryReading } from '../../hardware/memory/gauge.ts';
import { printable, sizeText, table } from '../../support/text.ts';
import type { BackendDiagnosis, Diagnosis } from './examine.ts';

export function diagnosisText(diagnosis: Diagnosis): string {
  const { ok, mode, backends, memory, locks, unknownVariables, unknownBackends } = diagnosis;
  const stuck = backends.filter((backend) => !backend.ok).map((backend) => backend.name);
  const notes = [
    ...memoryLines(memory),
    ...locks.map(
      ({ device, pid, test }) =>
        `Device ${device} is locked by pid ${pid}${test ? `, in ${test}` : ''}`,
    ),
    ...unknownVariables.map((name) => `${name} is set, and is not one of stuntrig's settings.`),
    ...unknownBackends.map(
      (name) => `STUNTRIG_MODE names ${name}, which is no built-in backend and was not checked.`,
    ),
  ];
  return [
    `Mode: ${mode}`,
    ...backends.map(backendText),
    notes.map(printable).join('\n'),
    ok ? 'The chosen mode can run.' : `The chosen mode cannot run: ${stuck.join(', ')}.`,
  ].join('\n\n');
}

function backendText({ name, mode, ok, parts }: BackendDiagnosis): string {
  const lacksHardware = parts.some(({ status }) => status !== 'ok');
  const verdict = ok
    ? `ready${lacksHardware && mode === 'fake' ? ', though not for hardware' : ''}`
    : 'cannot run';
  const rows = parts.flatMap(({ part, status, detail }) =>
    detail.split('\n').map((line, index) => (index === 0 ? [status, part, line] : ['', '', line])),
  );
  return [`${name} (${mode}): ${verdict}`, ...table(rows)].join('\n');
}

function memoryLines({ source, devices }: MemoryReading): string[] {
  if (typeof devices === 'string') return [`Preflight cannot measure device memory. ${devices}`];
  return devices.map(({ device, memory }) =>
    typeof memory === 'string'
      ? `Device ${device} cannot be measured with ${source}: ${memory}`
      : `Device ${device} has ${sizeText(memory.freeBytes)} of ${sizeText(memory.totalBytes)} free, by ${source}`,
  );
}
